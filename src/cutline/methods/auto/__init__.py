"""`auto` and `fast`: a large or a small writer proposes, and a fitted ranking decides."""
