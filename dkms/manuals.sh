#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# usage: dkms/manuals.sh VERSION DIR
# Converts each page in docs/ to a manual page in DIR/man1 or DIR/man7.
set -eu

version=$1 output_directory=$2
date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$(date -r README.md +%s)}" +%F)

# get_section PAGE: prints 1 if docs/PAGE.md documents a command, and otherwise 7.
get_section() {
	if head -n 1 "docs/$1.md" | grep -q '^# kflame [a-z]'; then echo 1; else echo 7; fi
}

# Prints each page's name and topic. The topic is from the README's table, or else the page's title.
list_pages() {
	for path in docs/*.md; do
		topic=$(sed -n "s,^| \[.*\]($path) | \(.*\) |$,\1,p" README.md)
		echo "$(basename "$path" .md) ${topic:-$(sed -n '1s/^# //p' "$path")}"
	done
}

# Prints a sed script that converts links between pages to manual references, and removes images.
print_link_script() {
	echo '/^!\[/d'
	list_pages | while read -r page _; do
		printf 's/\\[\\([^][]*\\)\\](%s\\.md[^)]*)/\\1 (see **kflame-%s**(%s))/g\n' \
			"$page" "$page" "$(get_section "$page")"
	done
	printf '%s\n' 's/\[\([^][]*\)\]([A-Za-z.][^)]*)/\1/g'
}

# Converts Markdown tables to definition lists, because most are too wide for a terminal.
convert_tables_to_lists() {
	awk -F ' *[|] *' '
		!/^[|]/ { row_count = 0; print; next }
		{ gsub(/\\[|]/, "\001") }
		++row_count == 1 { split($0, headers) }
		row_count > 2 {
			text = ""
			for (i = 3; i < NF; i++)
				if ($i != "")
					text = text (text == "" ? "" : "  \n    " headers[i] ": ") $i
			print $2 "\n: " text "\n"
		}' | tr '\001' '|'
}

# write_manual_page NAME SECTION TOPIC: converts stdin, which is Markdown that starts with a title.
write_manual_page() {
	{
		printf '# NAME\n\n%s - %s\n\n# DESCRIPTION\n' "$1" "$3"
		sed -e 1d -e "$link_script" -e 's/^## \(.*\)/# \U\1/' -e 's/^###/##/' |
			convert_tables_to_lists
	} | lowdown -s -Tman --out-no-smarty --parse-no-metadata --parse-no-super --parse-no-intraemph \
		-M "title=$(echo "$1" | tr '[:lower:]' '[:upper:]')" -M "section=$2" -M "date=$date" \
		-M "source=kflame $version" -M "volume=kflame manual" |
		sed -e 's/\\fC/\\fB/g' -e '/^\.S[HS]$/{N;s/\n/ /}' >"$output_directory/man$2/$1.$2"
}

link_script=$(print_link_script)
mkdir -p "$output_directory/man1" "$output_directory/man7"
list_pages | while read -r page topic; do
	write_manual_page "kflame-$page" "$(get_section "$page")" "$topic" <"docs/$page.md"
done
{
	sed '/^```/,$d' README.md
	printf '%s\n\n## See also\n\n' "\`kflame --help\` lists the commands."
	list_pages | while read -r page topic; do
		printf '**kflame-%s**(%s)\n: %s\n\n' "$page" "$(get_section "$page")" "$topic"
	done
} | write_manual_page kflame 1 "sampling profiler that records complete stacks"
