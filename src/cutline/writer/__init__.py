"""The writer: SmolVLM-500M with our adapter, which drafts captions and checks their words."""
