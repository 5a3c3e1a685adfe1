"""Counts the pixels that change between frames."""
import collections

import cv2
import numpy


def capture(number):
    return cv2.UMat(numpy.full((32, 32), 10 * number, numpy.uint8))


def changed(before, after):
    _, mask = cv2.threshold(cv2.absdiff(before, after), 5, 1, cv2.THRESH_BINARY)
    return int(mask.get().sum())


def main():
    assert cv2.ocl.useOpenCL()
    recent = collections.deque([capture(0)], maxlen=3)
    for number in range(1, 13):
        recent.append(capture(number))
        assert changed(recent[-2], recent[-1]) == 32 * 32


main()
