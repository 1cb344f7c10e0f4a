"""A picture that gives away any reading of pixels that were not asked for."""

from keepsight.geometry.pictures import Picture


def spoilt_picture(image):
    picture = Picture(*image.shape[:2], lambda rows, columns: image[rows, columns].copy())
    picture._image = image ^ 128
    return picture
