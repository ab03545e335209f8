// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes the payload that views/html/data.c writes, and aggregates its samples. Uses no DOM.
"use strict";
/* exported MISSING, readPayload, Tree, Samples, NodeWeights, listContextNames */

/**
 * @typedef {{offset: number, count: number, planes: number}} Column An array of `count` integers,
 *	stored as `planes` arrays of bytes, least significant first.
 * @typedef {{key: string, text: string}[]} Heading
 * @typedef {{pid: number, tid: number, comm: string}} Thread
 * @typedef {{kind: number, name: string, dark: number, light: number}} KindPalette
 * @typedef {"kinds" | "climbs" | "labels" | "sites" | "siteNodes" | "siteLines" | "steps" |
 *	"durations" | "weights" | "threads" | "cpus" | "contexts"} ColumnName
 *
 * @typedef {Record<ColumnName, Column> & {name: string, unit: string, decimals: number,
 *	weightsAreCounts: number, heading: Heading, names: string[], objects: string[],
 *	lines: string[], comparison?: ComparisonData}} EventData
 *	A comparison has a tree, and no samples.
 *
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} subtitle
 * @property {string} search
 * @property {number} reverse
 * @property {number} inverted
 * @property {number} lacks The MISSING flags of the sample fields that the input does not have.
 * @property {number} duration_ns
 * @property {KindPalette[]} kinds
 * @property {Record<string, string>} [facts] The recording's metadata.
 * @property {Heading} heading
 * @property {Thread[]} threads An element is null if no sample refers to it.
 * @property {EventData[]} events
 * @property {Uint8Array} columns The bytes of all columns.
 *
 * @typedef {{pid: string, tid: string, cpu: string, context: string}} SampleFilter
 *	An empty string matches every sample.
 */

// These values must match profile/profile.h and analysis/labels.h.
const MISSING = { threads: 1, times: 2, cpus: 4, contexts: 8, objects: 16 };
const LABEL_KIND = { user: 0, kernel: 1, truncated: 3, interrupt: 4, thread: 5 };
const CONTEXT_NAMES = ["user", "kernel", "softirq", "hardirq", "idle"];
const CONTEXT_MASK = 7;
const CONTEXT_IRQS_OFF = 8;

/**
 * Decodes and decompresses the payload, which is JSON, a zero byte and the columns.
 * @param {string} base64 @returns {Promise<Profile>}
 */
async function readPayload(base64) {
	const text = atob(base64);
	const compressed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		compressed[i] = text.charCodeAt(i);
	const inflater = new (/** @type {any} */ (window).DecompressionStream)("deflate");
	const stream = new Response(compressed).body?.pipeThrough(inflater);
	const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
	const jsonSize = bytes.indexOf(0);
	const profile = JSON.parse(new TextDecoder().decode(bytes.subarray(0, jsonSize)));
	return { ...profile, columns: bytes.subarray(jsonSize + 1) };
}

/** Decodes a column of values below 2^32. @param {Profile} profile @param {Column} column */
function readUint32Column(profile, { offset, count, planes }) {
	const values = new Uint32Array(count);
	for (let plane = 0; plane < Math.min(planes, 4); plane++) {
		const bytes = profile.columns.subarray(offset + plane * count);
		for (let i = 0; i < count; i++)
			values[i] |= bytes[i] << 8 * plane;
	}
	return values;
}

/** Decodes a column of 64-bit values to doubles. @param {Profile} profile @param {Column} column */
function readFloat64Column(profile, { offset, count, planes }) {
	const values = new Float64Array(count);
	for (let plane = 0, scale = 1; plane < planes; plane++, scale *= 256) {
		const bytes = profile.columns.subarray(offset + plane * count);
		for (let i = 0; i < count; i++)
			values[i] += bytes[i] * scale;
	}
	return values;
}

/**
 * The call tree of one event, in preorder. Node 0 is the root. Each node has a label, which is an
 * index in `names`, `objects` and `kinds`.
 */
class Tree {
	/** @param {Profile} profile @param {EventData} event */
	constructor(profile, event) {
		this.names = event.names;
		this.objects = event.objects;
		this.kinds = readUint32Column(profile, event.kinds);
		this.labels = readUint32Column(profile, event.labels);
		this.nodeCount = this.labels.length;
		this.parents = new Uint32Array(this.nodeCount);
		/** By node: the index after its last descendant. */
		this.ends = new Uint32Array(this.nodeCount).fill(this.nodeCount);
		this.linkNodes(readUint32Column(profile, event.climbs));
		/** By label: its function's ID, which is the same in and out of interrupts. */
		this.functionIds = this.kinds.map((_, label) => this.findFunctionId(label));
	}

	/**
	 * Computes `parents` and `ends`.
	 * @param {Uint32Array} popCounts By node: the levels from node - 1 up to its parent.
	 */
	linkNodes(popCounts) {
		const { parents, ends } = this;
		for (let node = 1; node < this.nodeCount; node++) {
			let parent = node - 1;
			for (let remaining = popCounts[node]; remaining; remaining--) {
				ends[parent] = node;
				parent = parents[parent];
			}
			parents[node] = parent;
		}
	}

	/**
	 * Returns the first label of the function of `label`. Labels are sorted by name, object and
	 * kind, so a function's interrupt label directly follows its other label.
	 * @param {number} label
	 */
	findFunctionId(label) {
		const previous = label - 1;
		return this.kinds[label] === LABEL_KIND.interrupt &&
			this.names[previous] === this.names[label] &&
			this.objects[previous] === this.objects[label] ? previous : label;
	}

	/** @param {number} label */
	isFunction(label) {
		return this.kinds[label] !== LABEL_KIND.thread;
	}
}

/**
 * Returns the length of the intersection of an interval with the range from `from` to `to`.
 * @param {number} start @param {number} duration @param {number} from @param {number} to
 */
function getOverlap(start, duration, from, to) {
	return Math.max(Math.min(start + duration, to) - Math.max(start, from), 0);
}

/** @param {string} name Empty to match every context. @param {number} context */
function matchesContext(name, context) {
	return name === "irqs-off" ? (context & CONTEXT_IRQS_OFF) !== 0 :
		!name || CONTEXT_NAMES[context & CONTEXT_MASK] === name;
}

/** Returns the names of the contexts that occur in `samples`. @param {Samples} samples */
function listContextNames(samples) {
	const isPresent = new Uint8Array(256);
	for (let i = 0; i < samples.count; i++)
		isPresent[samples.contexts[i]] = 1;
	return [...CONTEXT_NAMES, "irqs-off"].filter(name =>
		isPresent.some((flag, context) => flag && matchesContext(name, context)));
}

/**
 * The samples of one event, as columns. Times and durations are in microseconds, and times are
 * relative to the profile's start. A sample with a duration covers the interval that starts at its
 * time. A site is the pair of a sample's leaf node and source line.
 */
class Samples {
	/** @param {Profile} profile @param {EventData} event */
	constructor(profile, event) {
		this.threadTable = profile.threads;
		this.sites = readUint32Column(profile, event.sites);
		this.siteNodes = readUint32Column(profile, event.siteNodes);
		this.siteLines = readUint32Column(profile, event.siteLines);
		this.weights = readFloat64Column(profile, event.weights);
		this.threads = readUint32Column(profile, event.threads);
		this.cpus = readUint32Column(profile, event.cpus);
		this.contexts = readUint32Column(profile, event.contexts);
		this.times = readFloat64Column(profile, event.steps);
		this.durations = readFloat64Column(profile, event.durations);
		this.weightsAreCounts = Boolean(event.weightsAreCounts);
		this.count = this.sites.length;
		this.endTime = Math.max(1, Math.ceil(profile.duration_ns / 1000));
		this.totalWeight = 0;
		this.decodeTimes();
	}

	/**
	 * Converts `times` from zigzag-encoded deltas and `durations` from nanoseconds, and
	 * computes `endTime` and `totalWeight` in the same pass.
	 */
	decodeTimes() {
		const { times, durations, weights } = this;
		let time = 0, maxEndTime = 0, totalWeight = 0;
		for (let i = 0; i < times.length; i++) {
			const magnitude = Math.ceil(times[i] / 2);
			time += 2 * magnitude === times[i] ? magnitude : -magnitude;
			times[i] = time;
			durations[i] /= 1000;
			const endTime = time + (durations[i] || 1);
			maxEndTime = endTime > maxEndTime ? endTime : maxEndTime;
			totalWeight += weights[i];
		}
		this.endTime = Math.max(this.endTime, Math.ceil(maxEndTime));
		this.totalWeight = totalWeight;
	}

	/** Returns the indexes of the samples that match `filter`. @param {SampleFilter} filter */
	selectIndexes({ pid, tid, cpu, context }) {
		const threadMatches = Uint8Array.from(this.threadTable, thread =>
			Number(thread !== null && (!pid || thread.pid === Number(pid)) &&
				(!tid || thread.tid === Number(tid))));
		const contextMatches = new Uint8Array(256).map((_, value) =>
			Number(matchesContext(context, value)));
		const { threads, contexts, cpus } = this;
		const selectedCpu = cpu ? Number(cpu) : -1;
		const indexes = new Uint32Array(this.count);
		let count = 0;
		for (let i = 0; i < indexes.length; i++) {
			if (threadMatches[threads[i]] && contextMatches[contexts[i]] &&
			    (selectedCpu < 0 || cpus[i] === selectedCpu))
				indexes[count++] = i;
		}
		return indexes.subarray(0, count);
	}

	/**
	 * Sums the weights of the samples in `indexes` by their value in `column`.
	 * @param {Uint32Array} column @param {Uint32Array} indexes
	 */
	sumByColumn(column, indexes) {
		const sums = new Float64Array(Math.max(this.threadTable.length, 1 << 16));
		for (let i = 0; i < indexes.length; i++)
			sums[column[indexes[i]]] += this.weights[indexes[i]];
		return sums;
	}

	/**
	 * Distributes the weight of sample `index` over the time bins that it overlaps.
	 * @param {number} index @param {number} binDuration @param {number} binCount
	 * @param {(bin: number, weight: number) => void} addWeight
	 */
	distributeWeight(index, binDuration, binCount, addWeight) {
		const start = this.times[index], duration = this.durations[index],
			weight = this.weights[index];
		let bin = Math.max(Math.floor(start / binDuration), 0);
		if (!duration)
			addWeight(bin, weight);
		for (; duration && bin < binCount && bin * binDuration < start + duration; bin++) {
			const overlap = getOverlap(start, duration,
				bin * binDuration, (bin + 1) * binDuration);
			addWeight(bin, weight * overlap / duration);
		}
	}

	/**
	 * Sums the weights of the samples in `indexes` by site, with intervals clipped to the range
	 * from `from` to `to`. If `from` is 0, the range has no lower bound.
	 * @param {Uint32Array} indexes @param {number} from @param {number} to
	 */
	sumBySite(indexes, from, to) {
		const { times, durations, sites, weights, weightsAreCounts } = this;
		const start = from || -Infinity;
		const sums = new Float64Array(this.siteNodes.length);
		for (let n = 0; n < indexes.length; n++) {
			const i = indexes[n];
			if (times[i] >= start && times[i] < to && times[i] + durations[i] <= to) {
				sums[sites[i]] += weights[i];
			} else if (durations[i]) {
				const fraction = getOverlap(times[i], durations[i], start, to) /
					durations[i];
				sums[sites[i]] += weightsAreCounts ?
					Math.ceil(fraction) * weights[i] :
					Math.round(fraction * weights[i]);
			}
		}
		return sums;
	}
}

/** The self weight and the total weight of each node of a tree. */
class NodeWeights {
	/**
	 * @param {Tree} tree @param {{siteNodes: Uint32Array, siteLines: Uint32Array}} sites
	 * @param {Float64Array} siteWeights
	 */
	constructor(tree, { siteNodes, siteLines }, siteWeights) {
		this.tree = tree;
		this.siteNodes = siteNodes;
		this.siteLines = siteLines;
		this.siteWeights = siteWeights;
		this.self = new Float64Array(tree.nodeCount);
		for (let site = 0; site < siteNodes.length; site++)
			this.self[siteNodes[site]] += siteWeights[site];
		const total = this.total = this.self.slice(), { parents } = tree;
		for (let node = tree.nodeCount - 1; node > 0; node--)
			total[parents[node]] += total[node];
	}

	/** Returns the self and total weights by function ID. A recursive stack counts once. */
	sumByFunction() {
		const { labels, functionIds, ends, nodeCount } = this.tree;
		const self = new Float64Array(functionIds.length), total = self.slice();
		const countedUntil = new Uint32Array(functionIds.length);
		for (let node = 1; node < nodeCount; node++) {
			const id = functionIds[labels[node]];
			self[id] += this.self[node];
			if (node >= countedUntil[id]) {
				total[id] += this.total[node];
				countedUntil[id] = ends[node];
			}
		}
		return { self, total };
	}

	/**
	 * Returns the self weight of function `id` by source line.
	 * @param {number} id @param {number} lineCount
	 */
	sumByLine(id, lineCount) {
		const { labels, functionIds } = this.tree, weights = new Float64Array(lineCount);
		this.siteNodes.forEach((node, site) => {
			if (functionIds[labels[node]] === id)
				weights[this.siteLines[site]] += this.siteWeights[site];
		});
		return weights;
	}

	/**
	 * Returns the weight of the stacks through each direct caller or callee of function `id`.
	 * @param {number} id @param {"callers" | "callees"} direction
	 */
	sumByNeighbor(id, direction) {
		const { labels, functionIds, parents, ends, nodeCount } = this.tree;
		const weights = new Float64Array(functionIds.length);
		const countedUntil = new Uint32Array(functionIds.length);
		const byCaller = direction === "callers";
		for (let node = 1; node < nodeCount; node++) {
			const callee = functionIds[labels[node]],
				caller = functionIds[labels[parents[node]]];
			const neighbor = byCaller ? caller : callee;
			if ((byCaller ? callee : caller) === id && node >= countedUntil[neighbor]) {
				weights[neighbor] += this.total[node];
				countedUntil[neighbor] = ends[node];
			}
		}
		return weights;
	}
}
