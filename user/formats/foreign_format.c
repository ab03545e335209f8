// SPDX-License-Identifier: GPL-2.0-or-later
/* Magic numbers and line patterns of unsupported input formats. */
#include "formats/foreign_format.h"

#include <regex.h>

#include "formats/line_reader.h"

#define MAX_PROBED_LINES 100
#define MAX_PROBED_LINE_LENGTH 256

#define CONVERT_WITH_PPROF "convert it with 'pprof -proto [PROGRAM] FILE'"
#define COLLAPSE_WITH(script) "convert it with FlameGraph's " script
#define USE_ORIGINAL "give kflame the profile that it was made from"
#define DECOMPRESS "decompress it first; gzip, zstd and xz are read directly"
#define EXTRACT "extract the profile first"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define GPERFTOOLS_CPU { "a gperftools (legacy pprof) CPU profile", CONVERT_WITH_PPROF }

static const struct {
	const char *magic;
	size_t size;
	struct foreign_format format;
	size_t offset;
} binary_signatures[] = {
	/* The header starts with the integers 0 and 3, of 64 or 32 bits, in either byte order. */
	{ MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS_CPU },
	{ MAGIC("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3"), GPERFTOOLS_CPU },
	{ MAGIC("\0\0\0\0\3\0\0\0"), GPERFTOOLS_CPU },
	{ MAGIC("\0\0\0\0\0\0\0\3"), GPERFTOOLS_CPU },
	{ MAGIC("FLR\0"), { "a Java Flight Recorder (JFR) file", "convert it with jfrconv" } },
	{ MAGIC("JAVA PROFILE "), { "a Java HPROF file" } },
	{ MAGIC("\x17\x08\x44tracing"), { "an ftrace trace.dat file of trace-cmd" } },
	{ MAGIC("gmon\1\0\0\0"), { "a gprof gmon.out file" } },
	{ MAGIC("SIMPLEPERF\1\0"), { "a simpleperf report", USE_ORIGINAL } },
	{ MAGIC("\x5e\x97\xca\xfd"), { "a Sysprof capture" } },
	{ MAGIC("\177ELF"), { "an ELF file" } },
	{ MAGIC("BZh"), { "bzip2 data", DECOMPRESS } },
	{ MAGIC("\x04\x22\x4d\x18"), { "LZ4 data", DECOMPRESS } },
	{ MAGIC("PK\3\4"), { "a zip archive", EXTRACT } },
	{ MAGIC("7z\xbc\xaf"), { "a 7-Zip archive", EXTRACT } },
	{ MAGIC("ustar"), { "a tar archive", EXTRACT }, .offset = 257 },
	{ MAGIC("\xff\xfe\0\0"), { "UTF-32 text", "save it as UTF-8", true } },
	{ MAGIC("\xff\xfe"), { "UTF-16 text", "save it as UTF-8", true } },
	{ MAGIC("\xfe\xff"), { "UTF-16 text", "save it as UTF-8", true } },
};

/* Extended regular expressions for one line. The first entry that matches any line wins. */
static const struct {
	const char *pattern;
	struct foreign_format format;
} text_signatures[] = {
	{ "\r[^\r]+\r", { "text whose lines end in a carriage return", "end them in LF or CRLF" } },
	{ "^--- (heapz|contentionz|threadz|growthz) [0-9]+ ---|^--- (contention|mutex):"
	  "|^[a-z]+ profile: total [0-9]+",
	  { "a legacy pprof text profile", CONVERT_WITH_PPROF } },
	{ "^heap profile: +[0-9]+:",
	  { "a gperftools or legacy pprof heap profile", CONVERT_WITH_PPROF } },
	{ "^heap_v2/[0-9]+",
	  { "a jemalloc heap profile", "convert it with 'jeprof --collapsed'" } },
	{ "^ +flat +flat% +sum%|^-{11}[+]-{20}|^PeriodType: |^Total: [0-9.]+ (samples|MB)",
	  { "a pprof text report", USE_ORIGINAL } },
	{ "stacks with outstanding allocations|[0-9] bytes in [0-9]+ allocations from stack",
	  { "the output of bcc's memleak", "'kflame mem' finds leaks" } },
	{ " : count +distribution$|[0-9] [|][@ ]{52}[|]$",
	  { "a histogram of bcc or bpftrace", "list stacks with count() or sum()" } },
	{ "^Attaching [0-9]+ probes?[.]|^Attached [0-9]+ probes?$",
	  { "bpftrace output without a map of totals",
	    "print a map such as @[kstack] = count()" } },
	{ "Hit Ctrl-C to end", { "the output of a bcc tool without totals by stack" } },
	{ "^ *0x[0-9a-f]+ : [^ ]",
	  { "SystemTap backtraces", COLLAPSE_WITH("stackcollapse-stap.pl") } },
	{ "^ *[^ `]+`[^ ]+$|^ *CPU +ID +FUNCTION:NAME$",
	  { "DTrace output", COLLAPSE_WITH("stackcollapse.pl") } },
	{ "^Full thread dump |^\".*\" .*(prio|tid)=|^[ \t]+java[.]lang[.]Thread[.]State: ",
	  { "a jstack thread dump", COLLAPSE_WITH("stackcollapse-jstack.pl") } },
	{ "^[ \t]+at [^ ]+[(].*[.](java|kt|scala):[0-9]+[)]$",
	  { "Java stack traces", COLLAPSE_WITH("stackcollapse-java-exceptions.pl") } },
	{ "^--- Execution profile ---|^--- [0-9]+ [a-z]+ [(][0-9.]+%[)], [0-9]+ samples?",
	  { "an async-profiler text report", "run async-profiler with '-o collapsed'" } },
	{ "^goroutine [0-9]+ .*[[].*]:$", { "a Go goroutine dump" } },
	{ "^TID [0-9]+:$", { "eu-stack backtraces", COLLAPSE_WITH("stackcollapse-elfutils.pl") } },
	{ "^#[0-9]+ +(0x[0-9a-f]+ in |[^ ]+ [(])",
	  { "gdb backtraces", COLLAPSE_WITH("stackcollapse-gdb.pl") } },
	{ "^ +File \".*\", line [0-9]+|^Thread [0-9xA-Fa-f]+ [(](idle|active)",
	  { "Python stack traces", "'py-spy record --format raw' writes folded stacks" } },
	{ "[0-9]+ function calls .*in [0-9.]+ seconds", { "a Python cProfile report" } },
	{ "^# callgrind format|^events: [A-Za-z]|^fn=", { "a callgrind or cachegrind profile" } },
	{ "^time_unit: |^mem_heap_B=", { "a massif profile" } },
	{ "^==[0-9]+== ", { "a Valgrind or sanitizer log" } },
	{ "^Flat profile:$", { "a gprof report" } },
	{ "^# +(Overhead|Children) +[A-Z]|^# Samples: .* of events? |^ +[0-9.]+% .* [[][.k]] ",
	  { "the output of perf report or kflame report", USE_ORIGINAL } },
	{ "Performance counter stats for", { "the output of perf stat" } },
	{ "^ *[0-9.?]+ [(] *[0-9.]* (ms|  )[)]: ", { "the output of perf trace or kflame trace" } },
	{ "^# tracer: |^cpus=[0-9]+$|-[0-9]+ +([(][-0-9 ]+[)] )?[[][0-9]{3,}] +([^ ]{4,5} +)?[0-9.]+: "
	  "|^ *[0-9]+[)] .*[|] +[^ ]+[(][)]",
	  { "ftrace text", "record its events with 'kflame record -e'" } },
	{ "^([[]pid +[0-9]+] |[0-9]+ +)?([0-9:.]+ )?[a-z_0-9]+[(].*[)] += (-?[0-9]|[?])"
	  "|^% time +seconds +usecs/call",
	  { "strace or ltrace output", "'kflame trace record' records system calls with stacks" } },
	{ "^# (HELP|TYPE) [a-zA-Z_:]", { "Prometheus metrics" } },
	{ "\"[$]schema\": *\"https://www.speedscope", { "speedscope JSON", USE_ORIGINAL } },
	{ "\"traceEvents\":",
	  { "Chrome trace JSON", COLLAPSE_WITH("stackcollapse-chrome-tracing.py") } },
	{ "\"callFrame\":", { "V8 .cpuprofile JSON" } },
	{ "^[{] *\"meta\": *[{]", { "Firefox Profiler JSON", USE_ORIGINAL } },
	{ "\\`[[:space:]]*[[{][[:space:]]*[[{\"]", { "JSON" } },
	{ "^<([?]xml|!DOCTYPE|svg |html[ >])", { "SVG, HTML or XML", USE_ORIGINAL } },
};

const struct foreign_format *foreign_format_find_binary(struct cursor head)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_signatures); i++) {
		auto signature = &binary_signatures[i];

		if (cursor_get_remaining(&head) >= signature->offset + signature->size &&
		    !memcmp(head.position + signature->offset, signature->magic, signature->size))
			return &signature->format;
	}
	return NULL;
}

/*
 * Returns an allocated string with the first MAX_PROBED_LINES lines of @head, each truncated to
 * MAX_PROBED_LINE_LENGTH bytes.
 */
static char *copy_probed_lines(struct cursor head)
{
	char *text = xmalloc(MAX_PROBED_LINES * (MAX_PROBED_LINE_LENGTH + 1) + 1), *end = text;
	struct substring line;

	for (int i = 0; i < MAX_PROBED_LINES && read_head_line(&head, &line); i++) {
		end = mempcpy(end, line.start,
			      MIN(substring_get_length(line), MAX_PROBED_LINE_LENGTH));
		*end++ = '\n';
	}
	*end = '\0';
	return text;
}

const struct foreign_format *foreign_format_find_text(struct cursor head)
{
	__cleanup_free char *text = copy_probed_lines(head);

	for (size_t i = 0; i < ARRAY_SIZE(text_signatures); i++) {
		regex_t regex;
		bool is_match;

		if (regcomp(&regex, text_signatures[i].pattern,
			    REG_EXTENDED | REG_NOSUB | REG_NEWLINE))
			xmalloc_failed(0);
		is_match = !regexec(&regex, text, 0, NULL, 0);
		regfree(&regex);
		if (is_match)
			return &text_signatures[i].format;
	}
	return NULL;
}
