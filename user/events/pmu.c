// SPDX-License-Identifier: GPL-2.0-or-later
/* Parser for PMU terms and aliases, using each PMU's format/ and events/ directories in sysfs. */
#include "events/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>

#include "events/sysfs.h"

/* The state for applying terms to one counter of an event. */
struct term_parser {
	const char *pmu_directory; /* the PMU's directory in sysfs */
	struct event_spec *spec;
	struct kflame_counter *counter;
	bool in_alias; /* the terms come from an alias's definition */
};

/*
 * Fills @paths with the directories of the PMUs that have a "cpus" file. On a heterogeneous system,
 * each core type has one.
 */
static void find_core_pmus(glob_t *paths, const char *sysfs)
{
	sysfs_glob(paths, SYSFS_PMUS "/*/cpus", sysfs);
	for (size_t i = 0; i < paths->gl_pathc; i++)
		*strrchr(paths->gl_pathv[i], '/') = '\0';
}

static int read_pmu_type(const char *pmu_directory, u32 *type)
{
	__cleanup_free char *text = sysfs_read("%s/type", pmu_directory);

	if (!text)
		return fail(
			"this machine has no PMU '%s': 'kflame list pmu' shows the available PMU events",
			lbasename(pmu_directory));
	*type = strtoul(text, NULL, 10);
	return 0;
}

static int parse_term_value(const char *text, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, !strncasecmp(text, "0x", 2) ? 16 : 10);
	return *text < '0' || *text > '9' || *end || errno ?
		       fail("'%s' is not a valid number", text) :
		       0;
}

/*
 * Stores @value for the term @key in the bits of @counter that @format lists, such as
 * "config1:0-7,32-35", least significant bit first.
 */
static int set_config_bits(struct kflame_counter *counter, const char *key, const char *format,
			   u64 value)
{
	static const char *const config_names[] = { "config", "config1", "config2" };
	__cleanup_free char *config_name = xstrndup(format, strcspn(format, ":"));
	struct id_list bits __cleanup(id_list_deinit) = {};
	int index = parse_choice(config_name, config_names, ARRAY_SIZE(config_names));

	if (index < 0 || !format[strlen(config_name)] ||
	    id_list_parse(&bits, format + strlen(config_name) + 1, 63))
		return fail("the term '%s' has the unsupported format '%s'", key, format);
	array_for_each(bit, &bits.ids) {
		counter->config[index] &= ~(1ULL << *bit);
		counter->config[index] |= (value & 1) << *bit;
		value >>= 1;
	}
	return value ? fail("the term '%s' has only %zu bits", key, bits.ids.count) : 0;
}

static int set_term(struct term_parser *parser, const char *key, const char *text)
{
	__cleanup_free char *format = sysfs_read("%s/format/%s", parser->pmu_directory, key);
	u64 value;

	if (!strcmp(key, "name")) {
		free(parser->spec->name);
		parser->spec->name = xstrdup(text);
		return 0;
	}
	/* In an alias, "?" means that the user supplies the value. */
	if (parser->in_alias && !strcmp(text, "?"))
		return 0;
	if (parse_term_value(text, &value))
		return -1;
	if (!format && !strncmp(key, "config", strlen("config")))
		format = xasprintf("%s:0-63", key);
	if (format)
		return set_config_bits(parser->counter, key, format, value);
	if (!strcmp(key, "period"))
		return parse_number(text, 1, INT64_MAX, &parser->spec->period);
	if (!strcmp(key, "freq"))
		return parse_number(text, 1, NSEC_PER_SEC, &parser->spec->frequency);
	return fail("the PMU '%s' has no term or event '%s'", lbasename(parser->pmu_directory),
		    key);
}

static int parse_term(void *context, const char *text);

static int apply_alias(struct term_parser *parser, const char *name, const char *definition)
{
	__cleanup_free char *scale = sysfs_read("%s/events/%s.scale", parser->pmu_directory, name);
	struct term_parser alias_parser = *parser;

	parser->spec->scale = scale ? strtod(scale, NULL) : 1;
	free(parser->spec->unit);
	parser->spec->unit = sysfs_read("%s/events/%s.unit", parser->pmu_directory, name);
	alias_parser.in_alias = true;
	return parse_list(definition, parse_term, &alias_parser);
}

static int parse_term(void *context, const char *text)
{
	__cleanup_free char *key = xstrndup(text, strcspn(text, "="));
	__cleanup_free char *alias = NULL;
	struct term_parser *parser = context;

	if (text[strlen(key)])
		return set_term(parser, key, text + strlen(key) + 1);
	if (!parser->in_alias)
		alias = sysfs_read("%s/events/%s", parser->pmu_directory, key);
	return alias ? apply_alias(parser, key, alias) : set_term(parser, key, "1");
}

/* Adds a counter of the PMU in @pmu_directory to @spec, configured by the terms in @text. */
static int add_counter(struct event_spec *spec, const char *pmu_directory, const char *text)
{
	struct term_parser parser = { pmu_directory, spec, &spec->counters[spec->nr_counters++] };
	__cleanup_free char *cpus = sysfs_read("%s/cpumask", pmu_directory);

	if (read_pmu_type(pmu_directory, &parser.counter->type) ||
	    (cpus && id_list_parse(&spec->cpus, cpus, KFLAME_MAX_CPUS - 1)))
		return -1;
	return *text ? parse_list(text, parse_term, &parser) : 0;
}

/* Returns the first of @aliases that the PMU in @directory defines, or NULL. */
static const char *find_alias(const char *directory, const char *const aliases[])
{
	/* x86's cpu_core and cpu_atom accept generic events on all kernels that have them. */
	if (!strncmp(lbasename(directory), "cpu_", strlen("cpu_")))
		return NULL;
	for (; *aliases; aliases++) {
		__cleanup_free char *terms = sysfs_read("%s/events/%s", directory, *aliases);

		if (terms)
			return *aliases;
	}
	return NULL;
}

int pmu_add_generic_counters(struct event_spec *spec, const char *sysfs,
			     const char *const aliases[])
{
	__cleanup(globfree) glob_t paths;

	find_core_pmus(&paths, sysfs);
	if (paths.gl_pathc < 2)
		return 0;
	for (size_t i = 0; i < MIN(paths.gl_pathc, (size_t)KFLAME_MAX_CORE_TYPES); i++) {
		const char *alias = find_alias(paths.gl_pathv[i], aliases);
		struct kflame_counter *counter = &spec->counters[spec->nr_counters];

		if (add_counter(spec, paths.gl_pathv[i], alias ?: ""))
			return -1;
		if (alias)
			continue;
		counter->config[0] =
			(u64)counter->type << PERF_PMU_TYPE_SHIFT | spec->generic_config;
		counter->type = spec->generic_type;
	}
	return 0;
}

/* Parses a @name of the form "PMU/TERM=VALUE,.../". */
static int parse_pmu_event(struct event_list *list, const char *name)
{
	size_t length = strcspn(name, "/");
	const char *closing_slash = strchr(name + length + 1, '/');
	__cleanup_free char *pmu_directory =
		xasprintf(SYSFS_PMUS "/%.*s", event_list_get_sysfs(list), (int)length, name);
	__cleanup_free char *terms = NULL;
	struct event_spec *spec;

	if (!length || !closing_slash || closing_slash[1])
		return fail("'%s' is not of the form PMU/TERM=VALUE,.../", name);
	terms = xstrndup(name + length + 1, closing_slash - (name + length + 1));
	spec = event_list_add(list, name, KFLAME_SOURCE_COUNTER);
	return spec ? add_counter(spec, pmu_directory, terms) : -1;
}

/*
 * Parses an alias @name that has no PMU prefix. Adds one event for all core PMUs that define it,
 * and one for each uncore PMU. Returns 1 if no PMU defines it.
 */
static int parse_alias(struct event_list *list, const char *name)
{
	__cleanup(globfree) glob_t paths;
	size_t core_spec_index = SIZE_MAX;

	sysfs_glob(&paths, SYSFS_PMUS "/*/events/%s", event_list_get_sysfs(list), name);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		char *pmu_directory = paths.gl_pathv[i];
		__cleanup_free char *uncore_cpus = NULL, *qualified_name = NULL;
		struct event_spec *spec;

		pmu_directory[strlen(pmu_directory) - strlen(name) - strlen("/events/")] = '\0';
		uncore_cpus = sysfs_read("%s/cpumask", pmu_directory);
		qualified_name = xasprintf("%s/%s/", lbasename(pmu_directory), name);
		if (!uncore_cpus && core_spec_index != SIZE_MAX &&
		    list->specs.items[core_spec_index].nr_counters < KFLAME_MAX_CORE_TYPES)
			spec = &list->specs.items[core_spec_index];
		else
			spec = event_list_add(list, uncore_cpus ? qualified_name : name,
					      KFLAME_SOURCE_COUNTER);
		if (!spec || add_counter(spec, pmu_directory, name))
			return -1;
		if (!uncore_cpus)
			core_spec_index = spec - list->specs.items;
	}
	return paths.gl_pathc ? 0 : 1;
}

int pmu_parse(struct event_list *list, const char *name)
{
	if (strchr(name, '/'))
		return parse_pmu_event(list, name);
	return !*name || strpbrk(name, "*?[\\.") ? 1 : parse_alias(list, name);
}

void pmu_list(const char *sysfs, catalog_visit_fn *visit, void *context)
{
	__cleanup(globfree) glob_t paths;

	sysfs_glob(&paths, SYSFS_PMUS "/*/events/*", sysfs);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		char *path = paths.gl_pathv[i];
		const char *event = lbasename(path);
		__cleanup_free char *terms = strchr(event, '.') ? NULL : sysfs_read("%s", path);
		__cleanup_free char *name = NULL;

		if (!terms)
			continue;
		path[event - path - strlen("/events/")] = '\0';
		name = xasprintf("%s/%s/", lbasename(path), event);
		visit(context, &(struct catalog_entry){ name, "pmu", terms });
	}
}
