// SPDX-License-Identifier: GPL-2.0-or-later
// The timeline: samples over time, as lanes or as a heat map. Times are in microseconds.
"use strict";
/* exported Lanes, HeatMap, Timeline */

const USEC_PER_SEC = 1e6;
const AXIS_HEIGHT = 16;
const MAX_LANES = 256;
const HEAT_MAP_ROWS = 50;
const HEAT_MAP_ROW_HEIGHT = 3;

/** Rounds `value` up to one of 1, 2, 5, 10, 20, 50 and so on. @param {number} value */
function roundUpStep(value) {
	const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
	return power * ([1, 2, 5].find(factor => factor * power >= value) ?? 10);
}

/** @param {number} time */
function formatTimestamp(time) {
	return `${time / USEC_PER_SEC} s`;
}

/**
 * Draws the time axis from 0 to `endTime`, with ticks at least `minStep` apart in time.
 * @param {CanvasRenderingContext2D} ctx @param {number} left @param {number} width
 * @param {number} endTime @param {number} minStep
 */
function drawAxis(ctx, left, width, endTime, minStep) {
	const step = Math.max(minStep, roundUpStep(endTime / (width / 90)));
	ctx.fillStyle = getThemeColor("text-muted");
	for (let time = 0; time < endTime; time += step) {
		const x = Math.round(left + time / endTime * width), text = formatTimestamp(time);
		ctx.fillRect(x, 2, 1, AXIS_HEIGHT - 3);
		if (x + 4 + ctx.measureText(text).width < left + width)
			ctx.fillText(text, x + 4, AXIS_HEIGHT / 2);
	}
}

/** A stacked histogram for each CPU or thread, all on one scale. */
class Lanes {
	/**
	 * @param {Samples} samples @param {Uint32Array} indexes The selected samples.
	 * @param {"cpu" | "tid"} key @param {number} width
	 */
	constructor(samples, indexes, key, width) {
		this.key = key;
		this.endTime = samples.endTime;
		this.plotLeft = key === "cpu" ? 64 : 160;
		this.plotWidth = Math.max(width - this.plotLeft, 1);
		/** @type {{name: string, id: string}[]} */
		this.lanes = [];
		const column = key === "cpu" ? samples.cpus : samples.threads;
		const laneByValue = this.assignLanes(samples, samples.sumByColumn(column, indexes));
		this.laneHeight = Math.max(14, Math.min(36, Math.floor(84 / this.lanes.length)));
		this.height = AXIS_HEIGHT + Math.max(this.lanes.length, 1) * this.laneHeight;
		// With few samples, narrow bins would show only noise, but intervals are exact.
		const maxBins = samples.durations.some(Boolean) ? Infinity :
			Math.max(indexes.length / 20, 40);
		this.binCount = Math.ceil(Math.min(this.plotWidth / 2, maxBins));
		/** The weights by lane, bin and series: user, kernel, interrupt and idle. */
		this.cells = new Float64Array(this.lanes.length * this.binCount * 4);
		this.binSamples(samples, indexes, column, laneByValue);
	}

	/**
	 * Creates the lanes, with CPUs sorted by number and threads by weight. Returns the lane of
	 * each index in `weights`. Those beyond MAX_LANES share the lane "others".
	 * @param {Samples} samples @param {Float64Array} weights By CPU or thread index.
	 */
	assignLanes({ threadTable }, weights) {
		const laneByValue = new Uint32Array(weights.length);
		/** @type {Map<number, number>} */
		const laneById = new Map();
		/** @type {number[]} */
		const values = [];
		weights.forEach((weight, value) => weight && values.push(value));
		if (this.key === "tid")
			values.sort((a, b) => weights[b] - weights[a]);
		for (const value of values) {
			const id = this.key === "cpu" ? value : threadTable[value].tid;
			if (!laneById.has(id) && this.lanes.length < MAX_LANES) {
				laneById.set(id, this.lanes.length);
				this.lanes.push({ id: String(id), name: `${
					this.key === "cpu" ? "CPU" :
						threadTable[value].comm} ${id}` });
			}
			laneByValue[value] = laneById.get(id) ?? MAX_LANES;
		}
		if (laneByValue.includes(MAX_LANES))
			this.lanes.push({ id: "", name: "others" });
		return laneByValue;
	}

	/**
	 * Adds the weights of the samples in `indexes` to `cells`.
	 * @param {Samples} samples @param {Uint32Array} indexes @param {Uint32Array} column
	 * @param {Uint32Array} laneByValue
	 */
	binSamples(samples, indexes, column, laneByValue) {
		const seriesByContext = Uint8Array.of(0, 1, 2, 2, 3, 3, 3, 3);
		const { binCount, cells } = this, { contexts } = samples,
			binDuration = this.endTime / binCount;
		let offset = 0;
		/** @param {number} bin @param {number} weight */
		const addWeight = (bin, weight) => {
			cells[offset + 4 * bin] += weight;
		};
		for (let n = 0; n < indexes.length; n++) {
			const i = indexes[n];
			offset = 4 * laneByValue[column[i]] * binCount +
				seriesByContext[contexts[i] & CONTEXT_MASK];
			samples.distributeWeight(i, binDuration, binCount, addWeight);
		}
	}

	/** Returns the time at `x`, rounded down and rounded up. @param {number} x */
	getRangeAt(x) {
		const step = roundUpStep(this.endTime / this.plotWidth / 2);
		const time = Math.min(Math.max((x - this.plotLeft) / this.plotWidth, 0), 1) *
			this.endTime;
		return [Math.floor(time / step) * step, Math.ceil(time / step) * step];
	}

	/**
	 * Returns the lane whose name is at a point, if any.
	 * @param {number} x @param {number} y
	 */
	findLaneAt(x, y) {
		return x < this.plotLeft ?
			this.lanes[Math.floor((y - AXIS_HEIGHT) / this.laneHeight)] : null;
	}

	/**
	 * Returns the weight of a full-height bar: the 99th percentile of the nonempty bins, so
	 * that outliers are clipped and do not flatten the other bars.
	 */
	getFullScaleWeight() {
		const { cells } = this;
		const sums = new Float64Array(cells.length / 4).map((_, i) =>
			cells[4 * i] + cells[4 * i + 1] + cells[4 * i + 2] + cells[4 * i + 3])
			.filter(sum => sum > 0).sort();
		return sums[Math.floor(0.99 * sums.length)] ?? 1;
	}

	/**
	 * Draws the axis, and the name and bars of each lane.
	 * @param {CanvasRenderingContext2D} ctx @param {KindPalette[]} palettes
	 */
	drawChart(ctx, palettes) {
		const fills = [LABEL_KIND.user, LABEL_KIND.kernel, LABEL_KIND.interrupt,
			LABEL_KIND.thread].map(seriesKind =>
			palettes.filter(({ kind }) => kind === seriesKind)
				.map(palette => interpolateColor([palette.dark, 0], 0))[0]);
		const maxHeight = this.laneHeight - 2,
			scale = maxHeight / this.getFullScaleWeight();
		/** @param {number} bin */
		const getBinX = bin =>
			Math.round(this.plotLeft + bin * this.plotWidth / this.binCount);
		drawAxis(ctx, this.plotLeft, this.plotWidth, this.endTime, 1);
		this.lanes.forEach(({ name }, lane) => {
			const bottom = AXIS_HEIGHT + (lane + 1) * this.laneHeight;
			ctx.fillStyle = getThemeColor("text");
			ctx.fillText(name, 0, bottom - maxHeight / 2, this.plotLeft - 8);
			ctx.fillStyle = getThemeColor("panel");
			ctx.fillRect(this.plotLeft, bottom - maxHeight, this.plotWidth, maxHeight);
			for (let bin = 0; bin < this.binCount; bin++) {
				for (let series = 0, barHeight = 0; series < 4; series++) {
					const weight = this.cells[
						4 * (lane * this.binCount + bin) + series];
					const height =
						Math.min(weight * scale, maxHeight - barHeight);
					if (height <= 0)
						continue;
					barHeight += height;
					ctx.fillStyle = fills[series];
					ctx.fillRect(getBinX(bin), bottom - barHeight,
						getBinX(bin + 1) - getBinX(bin), height);
				}
			}
		});
	}

	/** @param {CanvasRenderingContext2D} ctx @param {number} from @param {number} to */
	fillRange(ctx, from, to) {
		const scale = this.plotWidth / this.endTime;
		ctx.fillRect(this.plotLeft + from * scale, AXIS_HEIGHT,
			(Math.min(to, this.endTime) - from) * scale, this.height);
	}
}

/** A subsecond-offset heat map: each column is a second, in which time runs downward. */
class HeatMap {
	/** @param {Samples} samples @param {Uint32Array} indexes @param {number} width */
	constructor(samples, indexes, width) {
		const { endTime } = samples;
		this.plotLeft = 64;
		this.plotWidth = Math.max(width - this.plotLeft, 2);
		this.height = AXIS_HEIGHT + HEAT_MAP_ROWS * HEAT_MAP_ROW_HEIGHT;
		/** One second, or more if the columns would be narrower than 2 pixels. */
		this.columnDuration =
			USEC_PER_SEC * roundUpStep(endTime / USEC_PER_SEC / (this.plotWidth / 2));
		this.columnCount = Math.ceil(endTime / this.columnDuration);
		this.cellDuration = this.columnDuration / HEAT_MAP_ROWS;
		const cells = this.cells = new Float64Array(this.columnCount * HEAT_MAP_ROWS),
			{ cellDuration } = this;
		/** @param {number} cell @param {number} weight */
		const addWeight = (cell, weight) => {
			cells[cell] += weight;
		};
		for (let n = 0; n < indexes.length; n++)
			samples.distributeWeight(indexes[n], cellDuration, cells.length, addWeight);
	}

	/**
	 * Returns the time range of the cell nearest to a point.
	 * @param {number} x @param {number} y
	 */
	getRangeAt(x, y) {
		/** @param {number} index @param {number} count */
		const clampIndex = (index, count) =>
			Math.min(Math.max(Math.floor(index), 0), count - 1);
		const cell = clampIndex((x - this.plotLeft) / this.plotWidth * this.columnCount,
			this.columnCount) * HEAT_MAP_ROWS +
			clampIndex((y - AXIS_HEIGHT) / HEAT_MAP_ROW_HEIGHT, HEAT_MAP_ROWS);
		return [cell * this.cellDuration, (cell + 1) * this.cellDuration];
	}

	findLaneAt() {
		return null;
	}

	/** @param {CanvasRenderingContext2D} ctx @param {number} cell */
	fillCell(ctx, cell) {
		const column = Math.floor(cell / HEAT_MAP_ROWS),
			width = this.plotWidth / this.columnCount;
		const x = Math.round(column * width);
		ctx.fillRect(this.plotLeft + x,
			AXIS_HEIGHT + cell % HEAT_MAP_ROWS * HEAT_MAP_ROW_HEIGHT,
			Math.round((column + 1) * width) - x - Number(width > 8),
			HEAT_MAP_ROW_HEIGHT);
	}

	/**
	 * Draws the axes and cells. The color saturates at the 99th percentile of nonempty cells.
	 * @param {CanvasRenderingContext2D} ctx
	 */
	drawChart(ctx) {
		const gradient = document.documentElement.classList.contains("dark") ?
			[0x33291f, 0xa8501c, 0xf39237, 0xffe9b0] :
			[0xfff3d6, 0xfcc15c, 0xe0621f, 0x7a1f0a];
		const sortedWeights = this.cells.filter(weight => weight > 0).sort();
		const fullScaleWeight = sortedWeights[Math.floor(0.99 * sortedWeights.length)],
			emptyFill = getThemeColor("panel");
		drawAxis(ctx, this.plotLeft, this.plotWidth, this.columnCount * this.columnDuration,
			this.columnDuration);
		for (let row = 0; row < HEAT_MAP_ROWS; row += 10)
			ctx.fillText(`+${formatTimestamp(row * this.cellDuration)}`, 0,
				AXIS_HEIGHT + row * HEAT_MAP_ROW_HEIGHT + 6, this.plotLeft - 8);
		this.cells.forEach((weight, cell) => {
			ctx.fillStyle = weight ?
				interpolateColor(gradient, weight / fullScaleWeight) : emptyFill;
			this.fillCell(ctx, cell);
		});
	}

	/** @param {CanvasRenderingContext2D} ctx @param {number} from @param {number} to */
	fillRange(ctx, from, to) {
		const endCell = Math.min(Math.round(to / this.cellDuration), this.cells.length);
		for (let cell = Math.round(from / this.cellDuration); cell < endCell; cell++)
			this.fillCell(ctx, cell);
	}
}

/** Shows either chart, and handles the selection of a time range or a lane with the pointer. */
class Timeline {
	/**
	 * @param {(range: number[] | null) => void} onRangeSelect Gets null for a click.
	 * @param {(key: "cpu" | "tid", id: string) => void} onLaneClick
	 */
	constructor(onRangeSelect, onLaneClick) {
		this.canvas = getElement("timeline");
		/** Caches the drawn chart, so that a drag does not redraw it. */
		this.offscreenCanvas = document.createElement("canvas");
		/** @type {Lanes | HeatMap | null} */
		this.chart = null;
		/** @type {PointerEvent | null} */
		this.dragStart = null;
		this.canvas.addEventListener("pointerdown", event => {
			const { chart } = this,
				lane = chart?.findLaneAt(event.offsetX, event.offsetY);
			if (event.button)
				return;
			if (lane && chart instanceof Lanes) {
				onLaneClick(chart.key, lane.id);
				return;
			}
			this.dragStart = event;
			this.canvas.setPointerCapture(event.pointerId);
		});
		this.canvas.addEventListener("pointermove", event => this.handlePointerMove(event));
		this.canvas.addEventListener("pointerleave", hideTooltip);
		this.canvas.addEventListener("pointerup", event => {
			const { dragStart } = this;
			if (!dragStart)
				return;
			const isDrag = Math.hypot(event.x - dragStart.x, event.y - dragStart.y) > 2;
			const range = isDrag ? this.getDragRange(event) : null;
			this.dragStart = null;
			onRangeSelect(range);
		});
	}

	/**
	 * Returns the time range from `dragStart`, if any, to `event`.
	 * @param {PointerEvent} event
	 */
	getDragRange(event) {
		const { left, top } = this.canvas.getBoundingClientRect();
		const times = [this.dragStart ?? event, event]
			.flatMap(({ x, y }) => this.chart?.getRangeAt(x - left, y - top) ?? []);
		return [Math.min(...times), Math.max(...times)];
	}

	/**
	 * Updates the tooltip, and during a drag the highlighted range.
	 * @param {PointerEvent} event
	 */
	handlePointerMove(event) {
		const lane =
			!this.dragStart && this.chart?.findLaneAt(event.offsetX, event.offsetY);
		const [from, to] = this.getDragRange(event);
		this.canvas.style.cursor = lane ? "pointer" : "";
		if (lane) {
			showTooltip(event, lane.name, "Click to filter by this lane");
		} else if (this.dragStart) {
			showTooltip(event, `${formatTimestamp(from)} to ${formatTimestamp(to)}`,
				formatDuration(1000 * (to - from)));
			this.highlightRange(from, to);
		} else {
			showTooltip(event, formatTimestamp(from), "Drag to select a time range");
		}
	}

	/**
	 * Draws `chart` on the offscreen canvas, which highlightRange() copies to the screen.
	 * @param {Lanes | HeatMap} chart @param {KindPalette[]} palettes
	 */
	setChart(chart, palettes) {
		this.chart = chart;
		chart.drawChart(resetCanvas(this.offscreenCanvas, chart.plotLeft + chart.plotWidth,
			chart.height), palettes);
	}

	/** Shows the chart, dimmed outside a time range. @param {number} from @param {number} to */
	highlightRange(from, to) {
		const { chart } = this;
		if (!chart)
			return;
		const width = chart.plotLeft + chart.plotWidth,
			ctx = resetCanvas(this.canvas, width, chart.height);
		ctx.drawImage(this.offscreenCanvas, 0, 0, width, chart.height);
		ctx.fillStyle = getThemeColor("background");
		ctx.globalAlpha = 0.75;
		chart.fillRange(ctx, 0, from);
		chart.fillRange(ctx, Math.min(to, Number.MAX_SAFE_INTEGER), Infinity);
	}
}
