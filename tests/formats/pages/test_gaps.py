"""Which images lack alt text. In each page, exactly those called `yes...` do."""

import re
from pathlib import Path

import pytest

from cutline.formats.pages.page import Page

MARKDOWN = [
    '![](yes.png) ![ ](yes.png "title") ![kept](no.png) [](no.png) \\![](no.png) ![]',
    "[![](yes.png)](page.md) *![](<yes 2.png>)* ![](yes(3).png)",
    "![][a] ![][undefined] ![a] ![a][]\n\n[A]: yes.png",
    "# ![](yes.png)\n\n> - ![](yes.png)\n>   <img\n>   src='yes.png'>",
    "| a | b |\n|---|---|\n| `\\|` ![](yes.png) | <img src=yes.png> |",
    "`![](no.png)` ``<img src=no.png> ` `` ![](yes.png) `\n\n![](yes.png)`",
    "```md\n![](no.png)\n```\n![](yes.png)\n~~~~\n~~~\n<img src=no.png>\n~~~~",
    "- a\n\n    ![](yes.png)\n\n      ![](no.png)\n\nb\n\n    ![](no.png)\n\n\t<img src=no.png>",
    "<!-- ![](no.png)\n\n<img src=no.png> -->\n\na <!-- ![](no.png) --> ![](yes.png)",
    "<div>\n![](no.png)\n<img src=yes.png>\n\n![](yes.png)\n</div>",
    "a <code>![](no.png)</code>\n\n<pre>\n\n![](no.png)\n</pre>\n\n![](yes.png)",
    "---\nimage: '![](no.png)'\n\nb: <img src=no.png>\n---\n![](yes.png)\n\n---",
    "+++\nimage = '![](no.png)'\n+++\n![](yes.png)",
    '[a](b "![](no.png)") <a title="<img src=no.png>">![](yes.png)</a>',
    "!!! note\n\n    ![](yes.png)\n\n\n    ![](yes.png)\n\n        ![](no.png)\n\n![](yes.png)",
    '=== "A"\n\n    ???+ tip\n\t    ![](yes.png)\n\n    ```\n    ![](no.png)\n\n    ```',
    "a[^1]\n\n[^1]: ![](yes.png)\n\n    ![](yes.png)\n\nterm\n:   a\n\n    ![](yes.png)",
    '<figure markdown="span">\n    ![](yes.png){ width="3" }\n    `![](no.png)`\n</figure>',
    '![](no.png){ role="presentation" } ![](no.png){: alt="a > b" } ![](yes.png){ a="\' }',
    "{% comment %}\n\n![](no.png)\n\n{% endcomment %} {# ![](no.png) #} ![](yes.png)",
    "{% highlight html %}\n<img src=no.png>\n{% endhighlight %}\n\n# A {#a}\n\n![](yes.png) #}",
    "{% include a text=\"<img src='no.png'>\" %} `{{` ![](yes.png) `}}`",
]
HTML = [
    '<IMG SRC=yes.png><img\nsrc="yes.png"/><img/src="yes.png"><imgs src=no.png>',
    '<img src=no.png alt=""><img alt src=no.png><img ALT=" " src=no.png>',
    '<img title="alt=a >" data-alt=a src=yes.png><img src=yes.png aria-label="">',
    "<img src=no.png role=none><img src=no.png aria-label=a><p aria-hidden=true><img src=no.png>",
    '<img src=no.png :alt="a"><img src=no.png [attr.alt]="a"><img src=no.png {{ attributes }}>',
    '<img src=no.png {% if a %}alt="a"{% endif %}><img src=yes.png class="{{ "a" }}">',
    "<!-- <img src=no.png> --><script>'<img src=no.png>'</script><textarea><img src=no.png>",
    "<pre><b><img src=no.png></b></pre><noscript><img src=yes.png></noscript> ![](no.png)",
    "<?php if ($a > 1) echo \"<img src='no.png'>\" ?><%= '<img src=no.png>' %><img src=yes.png>",
    '<img srcset="yes.png, b.png 2x"><img src=blank.gif data-src=yes.png>',
    "<![a]><hr aria-hidden=true><p><code></p></b><img src=yes.png src=no.png><![if a]>",
    "<html></html><img src=yes.png>" + "<div>" * 3000 + "<img src=yes.png>",
]
MDX = [
    "<Tabs>\n  <Tab a={1 > 0} b='>'>\n      ![](yes.png)\n  </Tab>\n</Tabs>\n\n    ![](yes.png)",
    "<A>\n    ```\n    ![](no.png)\n\n    <img src='no.png' />\n    ```\n</A>",
    "{/* ![](no.png) }\n\n<img src='no.png' /> */}\n\na {/* ![](no.png) */} ![](yes.png)",
    "<A code={`\n\n![](no.png) ${'}'}\n\n`} b=\"![](no.png)\" />\n![](yes.png)",
    "{a && <b>it's {'![](no.png)'}</b>} ![](yes.png) \\{ ![](yes.png) }",
    "export const a = `\n\n![](no.png)\n`\n\nimport is a word ![](yes.png)",
    "<img src={a} /> <img src={require('yes.png').default} /> <img src={a.src} />\n\n"
    "import a from 'yes.png'\nimport {b} from 'b'\n{/* yes.png */}",
    "<img\n  style={{a: 1}}\n\n  src={`yes.png`}\n/>\n\n> <img\n>   src = 'yes.png' />",
    "<img src='no.png' alt={a} /><img src='no.png' {...b} /><img src='no.png' aria-hidden={true}/>",
    "# A {#a}\n\n<!-- a\n\n![](no.png) -->\n\n<>![](yes.png)</> <Image src='no.png' />",
    "<A>\n    Text:\n    ~~~\n    ![](no.png)\n    ~~~\n</A>\n\n[^1]: <img\nsrc='yes.png' />",
    "a < b { c\n\n![](yes.png)",
]


def addresses(text, syntax):
    return [gap.address for gap in Page(Path("page"), syntax, text.encode()).gaps()]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        pytest.param(syntax, text, id=f"{syntax}-{number}")
        for syntax, texts in (("markdown", MARKDOWN), ("html", HTML), ("mdx", MDX))
        for number, text in enumerate(texts)
    ],
)
def test_only_images_without_alt_text_are_gaps(syntax, text, line_end):
    found = addresses("\ufeff" + text.replace("\n", line_end), syntax)
    assert found == re.findall(r"yes[^.]*\.png", text)


@pytest.mark.parametrize(
    ("syntax", "text", "address"),
    [
        ("markdown", r"![](a\_b&amp;é%20.png)", "a_b&é%20.png"),
        ("markdown", "![]({{ site.baseurl }}/a.png)", "/a.png"),
        ("markdown", "![]({{ 'a b.png' | relative_url }})", "/a%20b.png"),
        ("markdown", "![]({{ page.folder }}/a.png)", "{}/a.png"),
        ("html", '<img src="{{ "/a.png" | url }}">', "/a.png"),
        ("html", '<base href="../b/c.html"><img src=" a.png ">', "../b/a.png"),
        ("html", '<base href="https://example.org/"><img src=a.png>', "https://example.org/a.png"),
        ("mdx", "<img src={useBaseUrl('img/a.png')} />", "/img/a.png"),
        ("mdx", "<img src={`${a}.png`} />", "{}"),
        ("mdx", "<img src={a + 'b.png'} />", "{}"),
    ],
)
def test_addresses_are_read_as_the_site_reads_them(syntax, text, address):
    assert addresses(text, syntax) == [address]


def test_lines_are_counted_from_the_top_of_the_file():
    page = Page(Path("page"), "markdown", b"---\r\na: b\r\n---\r\n![](a)\r\n\r\n> b\r\n> ![](a)")
    assert [gap.line for gap in page.gaps()] == [4, 7]
