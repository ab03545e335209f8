// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables and checks for conflicting, ineffective and perf-incompatible options. */
#include "cli/option_rules.h"

#include <fnmatch.h>

/* Options that exclude or require another option, identified by their long names. */
static const struct {
	const char *command_pattern; /* glob that matches command names */
	const char *option;
	const char *excluded; /* option that conflicts with @option, or NULL */
	const char *required; /* option that @option requires, or NULL */
} combination_rules[] = {
	{ "*", "freq", .excluded = "count" },
	{ "*", "one-weight", .excluded = "two-weights" },
	{ "annotate", "no-source", .excluded = "source-dir" },
	{ "diff", "svg", .excluded = "json" },
	{ "diff", "svg", .excluded = "folded" },
	{ "diff", "json", .excluded = "folded" },
	{ "diff", "per-second", .excluded = "shares" },
	{ "diff", "per-second", .excluded = "normalize" },
	{ "flame", "hash", .excluded = "random" },
	{ "lock *", "threads", .excluded = "depth" },
	{ "lock *", "lock-addr", .excluded = "depth" },
	{ "overhead", "json", .excluded = "csv" },
	{ "record", "no-debug-data", .excluded = "debug-dir" },
	{ "record", "no-debug-data", .excluded = "vmlinux" },
	{ "stat", "append", .required = "output" },
	{ "top", "stdio", .excluded = "output" },
};

/* Short options that have another meaning in perf, which is detected from the value. */
static const struct {
	const char *command;
	char letter;
	const char *value_pattern; /* extended glob that matches the values of perf's option */
	const char *perf_name;
	const char *hint; /* appended to the error message */
} perf_collisions[] = {
	{ "diff", 'c', "@(delta|delta-abs|ratio|cycles|wdiff*)", "--compute",
	  "--shares compares percentages, and --comm selects threads by name" },
	{ "diff", 'C', "*[!0-9,-]*", "--comms", "--comm selects threads by name" },
	{ "diff", 'o', "[0-9]", "--order", "--output names an output file" },
	{ "lock report", 'c', "-*", "--combine-locks", "--comm selects threads by name" },
	{ "script", 'd', "-*", "--debug-mode", "--dsos selects DSOs" },
};

static size_t count_option_uses(const struct cli_arguments *arguments, const char *name)
{
	size_t count = 0;

	array_for_each(setting, &arguments->settings)
		count += setting->option->name && !strcmp(setting->option->name, name);
	return count;
}

static int check_combinations(const struct cli_arguments *arguments)
{
	for (size_t i = 0; i < ARRAY_SIZE(combination_rules); i++) {
		auto rule = &combination_rules[i];

		if (!count_option_uses(arguments, rule->option) ||
		    fnmatch(rule->command_pattern, arguments->command->name, 0))
			continue;
		if (rule->excluded && count_option_uses(arguments, rule->excluded))
			return fail("--%s and --%s are mutually exclusive", rule->option,
				    rule->excluded);
		if (rule->required && !count_option_uses(arguments, rule->required))
			return fail("--%s requires --%s", rule->option, rule->required);
	}
	/* --time is the only filter whose repeated values do not accumulate. */
	return count_option_uses(arguments, "time") > 1 ? fail("--time can be given only once") : 0;
}

static int check_perf_collision(const struct command *command, const struct cli_setting *setting)
{
	for (size_t i = 0; setting->is_short && i < ARRAY_SIZE(perf_collisions); i++) {
		auto collision = &perf_collisions[i];

		if (setting->key == collision->letter &&
		    !strcmp(command->name, collision->command) &&
		    !fnmatch(collision->value_pattern, setting->value, FNM_EXTMATCH))
			return fail("-%c is perf's %s here, which kflame %s does not have: %s",
				    collision->letter, collision->perf_name, command->name,
				    collision->hint);
	}
	return 0;
}

int option_rules_check(const struct cli_arguments *arguments)
{
	array_for_each(setting, &arguments->settings) {
		if (check_perf_collision(arguments->command, setting))
			return -1;
	}
	if (check_combinations(arguments))
		return -1;
	if (count_option_uses(arguments, "all-cpus") &&
	    (count_option_uses(arguments, "pid") || count_option_uses(arguments, "tid")))
		print_notice("--pid and --tid override --all-cpus, as in perf");
	return 0;
}

int option_rules_check_events(const struct cli_arguments *arguments,
			      const struct capture_settings *settings)
{
	bool uses_frequency = false, uses_period = false, has_clock = false;
	const char *every_hit_name = NULL, *first_name;

	if (!settings->events.specs.count)
		return 0;
	first_name = settings->events.specs.items[0].name;
	array_for_each(spec, &settings->events.specs) {
		uses_period |= !event_spec_has_fixed_rate(spec);
		uses_frequency |= event_spec_uses_frequency(spec);
		has_clock |= spec->is_clock;
		if (spec->samples_every_hit)
			every_hit_name = spec->name;
	}
	if (count_option_uses(arguments, "freq") && !uses_frequency)
		return fail("-F (--freq) does not apply to %s%s", first_name,
			    uses_period ? ": use -c to set a sampling period" : "");
	if (count_option_uses(arguments, "count") && !uses_period)
		return fail("-c (--count) does not apply to %s", first_name);
	if (settings->no_jitter && !has_clock)
		return fail("--no-jitter requires a clock event, and %s is not one", first_name);
	if (count_option_uses(arguments, "freq") && every_hit_name)
		print_notice("-F does not apply to %s, which is sampled at every hit",
			     every_hit_name);
	return 0;
}

void option_rules_warn_svg_only(const struct cli_arguments *arguments)
{
	static const char *const svg_only_options[] = { "width",    "height",	"minwidth",
							"fonttype", "fontsize", "fontwidth",
							"nametype", "colors",	"color",
							"bgcolors", "bgcolor",	"random",
							"cp",	    "notes",	"nameattr" };

	for (size_t i = 0; i < ARRAY_SIZE(svg_only_options); i++) {
		if (count_option_uses(arguments, svg_only_options[i]))
			print_notice("--%s applies only to SVG output, and has no effect on HTML",
				     svg_only_options[i]);
	}
}
