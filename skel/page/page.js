// Keeps the page current while it is being looked at, and records voice notes. All else works
// without this.
"use strict";

const SOONEST = 1000, LATEST = 15000;
const main = document.querySelector("main");
const compose = document.getElementById("compose");
let pause = SOONEST, timer, latest = 0;

// Nothing may move under a finger that is about to approve, or wipe what is being typed.
function mayReplace(fresh) {
	const typing = [...main.querySelectorAll("[data-part] textarea")].some(
		(box) => box.value || box === document.activeElement);
	const deciding = main.querySelector(".request") || fresh.querySelector("#requests .request");
	return !typing && !deciding && getSelection().isCollapsed;
}

// The composer is in no part, so it keeps its text, its files and the focus.
function replace(fresh) {
	const following = compose && compose.getBoundingClientRect().bottom <= innerHeight + 40;
	for (const part of main.querySelectorAll("[data-part]")) {
		const next = fresh.querySelector(`#${part.id}`);
		const folds = next.querySelectorAll("details");
		part.querySelectorAll("details").forEach((fold, i) => {
			if (fold.open && folds[i]?.firstChild.textContent === fold.firstChild.textContent)
				folds[i].open = true;
		});
		part.replaceWith(next);
	}
	// A new request may appear where a finger was about to press Stop.
	for (const request of main.querySelectorAll(".request")) {
		request.inert = true;
		setTimeout(() => request.inert = false, 800);
	}
	main.dataset.digest = fresh.dataset.digest;
	if (following)
		compose.scrollIntoView({block: "nearest"});
}

async function refresh() {
	const turn = ++latest;
	const response = await fetch(location.href);
	const page = new DOMParser().parseFromString(await response.text(), "text/html");
	const fresh = page.querySelector("main");
	if (!response.ok || turn !== latest || fresh.dataset.digest === main.dataset.digest)
		return;
	const replacing = mayReplace(fresh);
	document.title = page.title;
	document.getElementById("news").hidden = replacing;
	if (replacing) {
		replace(fresh);
		pause = SOONEST;
	}
}

async function poll() {
	pause = Math.min(pause * 1.5, LATEST);
	// A daemon that is restarting is simply asked again.
	if (!document.hidden)
		await refresh().catch(() => {});
	clearTimeout(timer);
	timer = setTimeout(poll, pause);
}

// The recording goes in a field of its own, which marks it as the owner's voice.
function sendRecording(recording) {
	const field = Object.assign(document.createElement("input"),
		{type: "file", name: "voice", hidden: true});
	const files = new DataTransfer();
	const ending = recording.type.match(/\/(\w+)/)[1];
	files.items.add(new File([recording], `voice.${ending}`, {type: recording.type}));
	field.files = files.files;
	compose.append(field);
	compose.requestSubmit();
}

async function record(button) {
	const stream = await navigator.mediaDevices.getUserMedia({audio: true});
	const recorder = new MediaRecorder(stream);
	recorder.ondataavailable = (event) => {
		stream.getTracks().forEach((track) => track.stop());
		sendRecording(event.data);
	};
	recorder.start();
	button.textContent = "Finish and send";
	button.classList.add("stop");
	button.onclick = () => recorder.stop();
}

if (main.dataset.digest) {
	timer = setTimeout(poll, pause);
	document.addEventListener("nightdesk-changed", poll);
}
if (compose) {
	const box = compose.querySelector("textarea"), button = document.getElementById("record");
	// With a keyboard, Enter sends and Shift-Enter starts a line.
	if (matchMedia("(pointer: fine)").matches) {
		box.onkeydown = (event) => {
			if (event.key !== "Enter" || event.shiftKey || event.isComposing)
				return;
			event.preventDefault();
			if (box.value.trim())
				compose.requestSubmit();
		};
		if (location.hash === "#end")
			addEventListener("load", () => box.focus());
	}
	// Browsers offer the microphone only on loopback and over HTTPS.
	button.hidden = !navigator.mediaDevices || !window.MediaRecorder;
	button.onclick = () => record(button).catch(() => button.textContent = "No microphone");
}
