"""The APIs that photo tools already call. Prompts and sampling options are accepted and ignored."""
