// SPDX-License-Identifier: GPL-2.0-or-later
// Controls a browser for driver.py. Usage: node driver.js chromium|firefox EXECUTABLE
// Each line of stdin is a JSON array: a request ID, the path of a method of Puppeteer's page or of
// `commands`, and the arguments. The reply is one JSON line: {id, value} or {id, error}.

import readline from "node:readline";
import puppeteer from "puppeteer-core";

const TIMEOUT_MS = 120000;

// Both browsers open only local files, so host name resolution and background jobs are disabled.
const LAUNCH_OPTIONS = {
	chromium: {
		browser: "chrome",
		pipe: true,
		args: ["--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--disable-quic", "--disable-gpu", "--no-proxy-server",
			"--host-resolver-rules=MAP * ^NOTFOUND",
			...process.getuid?.() === 0 ? ["--no-sandbox"] : []],
	},
	firefox: {
		browser: "firefox",
		// Without this variable, a release build ignores the preference for the settings server.
		env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
		extraPrefsFirefox: {
			"network.dns.disabled": true,
			"network.trr.mode": 5,
			"network.proxy.type": 0,
			"network.captive-portal-service.enabled": false,
			"network.connectivity-service.enabled": false,
			"browser.region.network.url": "",
			"browser.newtab.preload": false,
			"dom.push.connection.enabled": false,
			"dom.ipc.processPrelaunch.enabled": false,
			"general.smoothScroll": false,
		},
	},
};

const [name, executablePath] = process.argv.slice(2);
const browser = await puppeteer.launch({ ...LAUNCH_OPTIONS[name], executablePath, timeout: TIMEOUT_MS,
	defaultViewport: { width: 1280, height: 720 } });
const page = await browser.newPage();
/** @type {string[]} */
const unexpectedEvents = [];

page.setDefaultTimeout(TIMEOUT_MS);
page.on("request", request =>
	request.isNavigationRequest() && request.url().startsWith("file:") ||
	/^(about|data):/.test(request.url()) || unexpectedEvents.push(`request: ${request.url()}`));
page.on("pageerror", error => unexpectedEvents.push(`error: ${error.stack}`));
page.on("console", message => unexpectedEvents.push(`console: ${message.text()}`));
page.on("dialog", dialog =>
	unexpectedEvents.push(`dialog: ${dialog.message()}`) && dialog.dismiss());

const commands = {
	/** Returns and clears the requests, errors, console messages and dialogs so far. */
	drainUnexpectedEvents: () => unexpectedEvents.splice(0),
	/** @param {string} selector */
	getTextContent: selector => page.$eval(selector, element => element.textContent),
	/** @param {string} selector @param {string} value */
	selectOption: async (selector, value) => {
		if (!(await page.select(selector, value)).includes(value))
			throw new Error(`${selector} has no option with the value '${value}'`);
	},
	/** Replaces an input's value, as pasting does. @param {string} selector @param {string} text */
	fillInput: (selector, text) => page.$eval(selector, (input, value) => {
		input.focus();
		input.value = value;
		input.dispatchEvent(new Event("input", { bubbles: true }));
	}, text),
	/** Returns the CPU time of each Chromium process in seconds, keyed by process ID. */
	getCpuTimes: async () => {
		const session = await browser.target().createCDPSession();
		const { processInfo } = await session.send("SystemInfo.getProcessInfo");
		await session.detach();
		return Object.fromEntries(processInfo.map(({ id, cpuTime }) => [id, cpuTime]));
	},
};

for await (const line of readline.createInterface({ input: process.stdin })) {
	const [id, path, ...args] = JSON.parse(line), method = path.pop();
	try {
		const receiver = path.length ? page[path[0]] : method in commands ? commands : page;
		const value = await receiver[method](...args);
		// Handles, responses and screenshots cannot be serialized.
		const isData = receiver === commands || method === "evaluate";
		console.log(JSON.stringify({ id, value: isData ? value ?? null : null }));
	} catch (error) {
		console.log(JSON.stringify({ id, error: String(error) }));
	}
}
await browser.close();
