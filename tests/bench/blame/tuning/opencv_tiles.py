"""Blends tiles, which are views of one image."""
import cv2
import numpy


def tiles(image):
    return {(y, x): cv2.UMat(image, (y, y + 16), (x, x + 16)) for y in range(0, 64, 16) for x in range(0, 64, 16)}


def main():
    assert cv2.ocl.useOpenCL()
    image = cv2.UMat(numpy.ones((64, 64), numpy.float32))
    total = cv2.UMat(numpy.zeros((16, 16), numpy.float32))
    for tile in tiles(image).values():
        total = cv2.add(total, cv2.flip(tile, 0))
    assert total.get()[0, 0] == 16


main()
