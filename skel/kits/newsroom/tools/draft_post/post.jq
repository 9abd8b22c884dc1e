# The article, as a post. Nothing in the arguments can set its status.

# The model's words stay words: no markup, and no [shortcode].
def text: @html | gsub("\\["; "&#91;") | gsub("\\s+"; " ");

# WordPress would fetch and embed a URL that stands alone in a paragraph.
def prose: text | gsub("://"; "&#58;//");

def block:
  if startswith("## ") then "<h2>\(.[3:] | prose)</h2>" else "<p>\(prose)</p>" end;

# Opening the draft would load an image, whose URL could carry a secret. So it is a link
# until publish_post, once approved, makes it an image.
def figure:
  "<figure><a class=\"image\" href=\"\(.url | text)\">\(.alt | text)</a>"
  + "<figcaption>\(.caption | text) (\(.credit | text))</figcaption></figure>";

def link: "<li><a href=\"\(.url | text)\">\(.title | text)</a></li>";

[.body | gsub("(?<heading>(\\A|\n)## [^\n]*)"; "\n\(.heading)\n\n") | splits("\\s*\n\\s*\n\\s*")
  | select(test("\\S")) | block] as $blocks
| ($blocks | length / 2 | ceil) as $half
| (.images | map(figure)) as $figures
| {
    status: "draft",
    slug,
    title: (.title | text),
    excerpt: (.description | text),
    $tags,
    content: ([$figures[0], $blocks[:$half][], $figures[1], $blocks[$half:][], $figures[2],
      "<ul>\(.sources | map(link) | add)</ul>"] | join("\n\n"))
  }
