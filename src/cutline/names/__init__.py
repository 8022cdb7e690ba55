"""Tell which of a library's words are names, in any language that SigLIP 2 reads."""
