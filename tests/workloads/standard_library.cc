// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * standard_library WARM_UP_ROUNDS ROUNDS: runs the regular expressions, containers and algorithms
 * of the C++ library, and prints the nanoseconds that the ROUNDS after the warm-up took.
 */
#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>
#include <string>
#include <vector>

#include "window.h"
#include "workload.h"

static void run_rounds(long round_count)
{
	for (long round = 0; round < round_count; round++) {
		std::regex pattern("(key|name)_([0-9]{1,4})=([a-f]+|[0-9]+(x[0-9]+)*);");
		std::map<std::string, std::vector<std::string>> values_by_key;
		std::string text;

		for (long i = 0; i < 40; i++)
			text += "key_" + std::to_string(i % 7) + "=" +
				std::to_string((round + i) * 7919 % 100003) + "x1;";
		for (std::sregex_iterator match(text.begin(), text.end(), pattern), end;
		     match != end; ++match)
			values_by_key[match->str(2)].push_back(match->str(3));
		for (auto &[key, values] : values_by_key)
			std::stable_sort(values.begin(), values.end());
		KEEP(&values_by_key);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	run_rounds(parse_number(argv[1]));

	long start = mark_window();

	run_rounds(parse_number(argv[2]));
	printf("%ld\n", mark_window() - start);
	return 0;
}
