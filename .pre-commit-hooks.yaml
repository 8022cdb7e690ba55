- id: alt-text
  name: Images have alt text
  description: Fails where an image in Markdown, MDX or HTML has no alt text. Loads no model.
  entry: cutline alt-text --check
  language: python
  files: (?i)\.(md|markdown|mdx|html?)$
  require_serial: true
