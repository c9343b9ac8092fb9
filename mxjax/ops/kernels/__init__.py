"""The arithmetic of convolution and pooling, on channels-last arrays, in the form that is fastest for each platform.

The operators wrap these in MXNet's layouts. Graph passes call them directly, without the transposes.
"""
