// Shows the model's words and a running tool's output, until they are on record.
"use strict";

(() => {
	const RUNNING = 150, RESTING = 1000;
	let size, shown;

	function element(tag, style, text) {
		const node = document.createElement(tag);
		node.className = style;
		node.textContent = text;
		return node;
	}

	function show(box, live) {
		const parts = live.streams.map((stream) => stream.tool
			? element("pre", "prose", stream.text.split("\n").slice(-12).join("\n"))
			: element("p", "prose", stream.text));
		if (live.running)
			parts.push(element("div", "meta",
				`Working; $${live.usd.toFixed(4)} and ${live.tokens} tokens so far`));
		const atEnd = innerHeight + scrollY >= document.body.offsetHeight - 80;
		box.replaceChildren(...parts);
		if (atEnd && parts.length)
			scrollTo(0, document.body.scrollHeight);
	}

	// Whether the thread is running.
	async function update() {
		const name = document.getElementById("live").dataset.thread;
		const text = await (await fetch(`live?name=${encodeURIComponent(name)}`)).text();
		const live = JSON.parse(text), box = document.getElementById("live");
		if (size !== undefined && size !== live.size)
			document.dispatchEvent(new Event("nightdesk-changed"));
		size = live.size;
		if (text !== shown || !box.hasChildNodes())
			show(box, live);
		shown = text;
		return live.running;
	}

	async function poll() {
		const running = !document.hidden && await update().catch(() => false);
		setTimeout(poll, running ? RUNNING : RESTING);
	}

	if (document.getElementById("live"))
		poll();
})();
