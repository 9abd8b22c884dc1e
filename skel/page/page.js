// Keeps the page current while it is being looked at. All else works without this.
"use strict";

const SOONEST = 1000, LATEST = 15000;
let pause = SOONEST;

// Nothing may move under a finger that is about to approve, or wipe what is being typed.
function mayReplace(main, fresh) {
	const typing = [...main.querySelectorAll("textarea")].some(
		(box) => box.value || box === document.activeElement);
	const deciding = main.querySelector(".request") || fresh.querySelector(".request");
	return !typing && !deciding && getSelection().isCollapsed;
}

function replace(main, fresh) {
	const atEnd = innerHeight + scrollY >= document.body.offsetHeight - 80;
	main.replaceWith(fresh);
	if (atEnd)
		document.getElementById("end")?.scrollIntoView();
}

async function refresh() {
	const main = document.querySelector("main");
	const response = await fetch(location.href);
	const page = new DOMParser().parseFromString(await response.text(), "text/html");
	const fresh = page.querySelector("main");
	if (!response.ok || fresh.dataset.digest === main.dataset.digest)
		return;
	const replacing = mayReplace(main, fresh);
	document.title = page.title;
	document.getElementById("news").hidden = replacing;
	if (replacing) {
		replace(main, fresh);
		pause = SOONEST;
	}
}

async function poll() {
	pause = Math.min(pause * 1.5, LATEST);
	// A daemon that is restarting is simply asked again.
	if (!document.hidden)
		await refresh().catch(() => {});
	setTimeout(poll, pause);
}

if (document.querySelector("main").dataset.digest)
	setTimeout(poll, pause);
