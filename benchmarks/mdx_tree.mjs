// node mdx_tree.mjs PAGES OUT: compile each page with MDX, and save its syntax tree for comparison.
// Needs, beside it: npm install @mdx-js/mdx remark-{comment,directive,frontmatter,gfm}
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compile } from "@mdx-js/mdx";
import comment from "remark-comment";
import directive from "remark-directive";
import frontmatter from "remark-frontmatter";
import gfm from "remark-gfm";

const [pages, out] = process.argv.slice(2);
const quoted = (text) => `"${text.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;

function shown({ type, name, value, url, alt, attributes, children = [] }) {
  const jsx = type.startsWith("mdxJsx") ? attributes : [];
  const pairs = jsx.map((a) => ` ${a.name}=${quoted(a.value?.value ?? a.value ?? "")}`);
  if (type === "image" || type === "imageReference") pairs.push(` alt=${quoted(alt)}`);
  return `<${name ?? type}${pairs.join("")}>${value ?? url ?? ""}${children.map(shown).join("")}</>\n`;
}

for (const page of readdirSync(pages, { recursive: true }).filter((p) => /\.mdx?$/.test(p))) {
  const target = join(out, `${page}.html`);
  mkdirSync(dirname(target), { recursive: true });
  const save = () => (tree) => writeFileSync(target, shown(tree));
  const remarkPlugins = [frontmatter, gfm, directive, comment, save];
  await compile(readFileSync(join(pages, page)), { format: "mdx", remarkPlugins }).catch((error) => {
    throw new Error(`${page}: ${error}`);
  });
}
