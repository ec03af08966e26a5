"""What compiled code is made with: the kernel decorator, vectors, array types and threads."""
