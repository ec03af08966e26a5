from tests.labels.vec_fuzz import ring_patches, vec_bytes  # noqa: F401
