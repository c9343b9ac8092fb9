"""The arithmetic of convolution and pooling on channels-last arrays, in each platform's fastest form.

The operators wrap these in MXNet's layouts. Graph passes call them directly, without the transposes.
"""
