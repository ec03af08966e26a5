"""The papers' top-down method, which learns one weight for each feature map."""
