//! Writes untrusted Markdown anew, with nothing in it that links, mentions, embeds or commands.
//!
//! Headings, lists, tables, bold text and a plain `<details>` keep their form. Any word that is not
//! plainly harmless goes in a code span. The source's own markup is never copied, so it does not
//! matter whether a service would have parsed it as we do.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Writer {
    written: String,
    /// Held until the next markup, since a word can come in parts that are harmless alone.
    text: String,
    columns: Vec<Alignment>,
}

pub(crate) fn sanitize(markdown: &str) -> String {
    let mut writer = Writer::default();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        writer.event(event);
    }
    writer.markup("");
    writer.written.trim().to_owned()
}

impl Writer {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => self.text += &text,
            Event::SoftBreak | Event::HardBreak => self.text.push(' '),
            Event::Code(code) => {
                self.markup("");
                self.code(&code);
            }
            Event::Html(line) if is_plain_details(line.trim()) => {
                self.markup(&format!("\n\n{}\n\n", line.trim()));
            }
            Event::Html(line) => self.text += &line,
            Event::Start(Tag::Heading { .. }) => self.markup("\n\n### "),
            Event::Start(Tag::Paragraph)
                if self.text.is_empty() && self.written.ends_with("\n- ") => {}
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                self.markup("\n\n")
            }
            Event::Start(Tag::List(_)) => self.markup("\n"),
            Event::Start(Tag::Item) => self.markup("\n- "),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.markup("**"),
            Event::Start(Tag::Table(columns)) => {
                self.markup("\n");
                self.columns = columns;
            }
            Event::Start(Tag::TableHead | Tag::TableRow) => self.markup("\n| "),
            Event::End(TagEnd::TableCell) => self.markup(" | "),
            Event::End(TagEnd::TableHead) => {
                let rule = |column: &_| if *column == Alignment::Right { "--:|" } else { "---|" };
                let rules: String = self.columns.iter().map(rule).collect();
                self.markup(&format!("\n|{rules}"));
            }
            _ => {}
        }
    }

    fn markup(&mut self, markup: &str) {
        for piece in std::mem::take(&mut self.text).split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            if is_harmless(word) {
                self.written += word
            } else {
                self.code(word)
            }
            if word.len() < piece.len() && !self.written.ends_with([' ', '\n']) {
                self.written.push(' ');
            }
        }
        self.written += markup;
    }

    fn code(&mut self, code: &str) {
        // A backtick would end the span, and a bar would end a table's cell.
        let code = code.replace('`', "'").replace('|', "¦").replace(char::is_control, " ");
        if self.written.ends_with('`') {
            self.written.push(' ');
        }
        if !code.is_empty() {
            self.written += &format!("`{code}`");
        }
    }
}

fn is_harmless(word: &str) -> bool {
    let lower = word.to_lowercase();
    // GitHub makes a link of the first, and a reference to an issue of the second.
    let links = lower.contains("www.") || lower.contains("gh-");
    !links && word.chars().all(|c| c.is_alphanumeric() || ".,:;'\"()+-−±%×…".contains(c))
}

fn is_plain_details(line: &str) -> bool {
    let title = line.strip_prefix("<details><summary>").and_then(|l| l.strip_suffix("</summary>"));
    line == "</details>" || title.is_some_and(|title| title.split(' ').all(is_harmless))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(markdown: &str) -> Vec<Event<'_>> {
        pulldown_cmark::TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_TABLES))
            .collect()
    }

    #[test]
    fn a_summary_of_the_gate_keeps_its_form() {
        let summary = "### 1 regressed, 2 unchanged\n\n- A: `main (1a2b)`\n- B: `work tree`\n\n\
            | Benchmark | Verdict | Change |\n|---|---|--:|\n| `a/@b_c` | **regressed** | +40.1% |\n\n\
            <details><summary>2 unchanged</summary>\n\n| A | B |\n|---|---|\n| 1.2 µs |  |\n\n</details>\n\n\
            3 more rows are in the full report.\n";
        assert_eq!(events(&sanitize(summary)), events(summary));
    }

    #[test]
    fn whatever_the_source_nothing_links_mentions_embeds_or_commands() {
        let pieces = [
            "@team",
            "#1",
            "GH-2",
            "/merge",
            "www",
            ".a.example",
            "http://a.example",
            "[",
            "](x)",
            "![",
            "<img src=x>",
            "<!--",
            "&#64;",
            "`",
            "``",
            "```\n",
            "\\",
            "|",
            "\n|-|-|\n",
            "**",
            "_",
            " ",
            "\n",
            "\n\n",
            "\r",
            "- ",
            "# ",
            "> ",
            "    ",
            "a",
            "<details><summary>",
            "</summary>",
            "</details>",
            "$",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let source: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let clean = sanitize(&source);
            let is_active = |event: &Event<'_>| match event {
                Event::Text(text) => {
                    text.contains(['@', '#', '/', '<', '`', '$'])
                        || text.contains("www.")
                        || text.contains("GH-")
                }
                Event::Html(line) => !is_plain_details(line.trim()),
                Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => true,
                _ => false,
            };
            assert!(!events(&clean).iter().any(is_active), "{source:?} gave {clean:?}");
            assert!(!clean.lines().any(|line| line.starts_with('/')), "{source:?} gave {clean:?}");
        }
    }
}
