import cv2
import numpy

image = cv2.UMat(numpy.arange(64 * 64, dtype=numpy.float32).reshape(64, 64))
print(cv2.ocl.useOpenCL(), cv2.add(image, image).get().sum())
