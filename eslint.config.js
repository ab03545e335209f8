// SPDX-License-Identifier: GPL-2.0-or-later
import js from "@eslint/js";

export default [
	js.configs.recommended,
	{
		rules: {
			// tsc checks names, and across files.
			"no-undef": "off",
			"no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
			"eqeqeq": "error",
			"no-var": "error",
			"prefer-const": "error",
			"no-eval": "error",
			"no-new-func": "error",
			// Names must never be parsed as markup.
			"no-restricted-properties": ["error", { property: "innerHTML" },
				{ property: "outerHTML" }, { property: "insertAdjacentHTML" }],
		},
	},
	{ files: ["user/views/web/*.js"], languageOptions: { sourceType: "script" } },
];
