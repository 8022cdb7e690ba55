"""Caption sets: tables, research formats and folders of captioned pictures."""
