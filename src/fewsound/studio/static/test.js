// The Test tab: live scores and events from the microphone, or the answer for one file.

import { address, checkFile, post } from "./api.js";
import { attempt, clock, element, partsOf, percent } from "./dom.js";
import { onFiles } from "./files.js";
import { openMicrophone } from "./microphone.js";
import { onProject, project } from "./store.js";

const NONE = "None of these";
const MOST_BARS = 12;
const MOST_EVENTS = 200;
const MOST_UNANSWERED = 50;

const section = document.querySelector("#test");
const parts = partsOf(section);
const classNumber = (label) => project.classes.findIndex(({ name }) => name === label);
let latestTry = 0;
let session = null;
let bars = [];

export function stopListening() {
  if (!session) return;
  const { microphone, socket } = session;
  session = null;
  microphone?.close();
  if (socket?.readyState === WebSocket.OPEN) socket.send("end");
  else socket?.close();
  showIdle();
}

async function listen() {
  const mine = (session = { unanswered: 0 });
  parts.listen.textContent = "Stop";
  const onLost = () => fail("The microphone was disconnected.");
  const open = async () =>
    (mine.microphone = await openMicrophone(parts.level, (block) => send(mine, block), onLost));
  const isOpen = await attempt(parts.error, open);
  if (session !== mine) mine.microphone?.close();
  else if (isOpen) connect(mine);
  else stopListening();
}

function connect(mine) {
  mine.socket?.close();
  const url = new URL(address("stream", { rate: mine.microphone.rate }), location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = (mine.socket = new WebSocket(url));
  const isCurrent = () => session === mine && mine.socket === socket;
  mine.unanswered = 0;
  socket.onmessage = ({ data }) => {
    const answer = JSON.parse(data);
    if (answer.detail) return fail(answer.detail);
    mine.unanswered -= 1;
    answer.events.forEach(listEvent);
    if (isCurrent()) showAnswer("Listening", answer);
  };
  socket.onclose = () =>
    isCurrent() && fail("Listening stopped, because the connection to the server was lost.");
}

function send(mine, block) {
  if (mine.socket?.readyState !== WebSocket.OPEN) return;
  if (++mine.unanswered > MOST_UNANSWERED)
    fail("The server cannot keep up with live sound. Try --encoder fast.");
  else mine.socket.send(block);
}

function fail(message) {
  stopListening();
  parts.error.textContent = message;
}

function tryFile([given]) {
  const mine = ++latestTry;
  stopListening();
  showIdle(); // the last file's answer must not stand above this one's error
  return attempt(parts.error, async () => {
    if (!given) throw new Error("There are no audio files in that folder.");
    const { file } = given;
    await checkFile(file, project.limits.clip_bytes);
    const answer = await post(address("predict", { name: file.name }), file);
    if (mine === latestTry) showAnswer(file.name, answer);
  });
}

function showIdle() {
  parts.listen.textContent = "Start listening";
  const taught = project.classes.filter(({ clips }) => project.read_only || clips.length);
  const scores = Object.fromEntries(taught.map(({ name }) => [name, 0]));
  showAnswer("Start listening, then make one of your sounds", { label: null, scores });
  parts.answer.textContent = "Ready";
  showScore(bars.at(-1), NONE, 0);
}

function showAnswer(source, { label, scores }) {
  parts.source.textContent = source;
  parts.answer.textContent = label ?? NONE;
  parts.heard.classList.toggle("known", label !== null);
  parts.heard.style.setProperty("--class", classNumber(label));

  const highest = Object.entries(scores)
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_BARS);
  const rows = highest.sort((a, b) => classNumber(a[0]) - classNumber(b[0]));
  if (bars.length !== rows.length + 1) {
    const bar = () =>
      element(
        "div",
        { className: "score" },
        element("span", { className: "one-line" }),
        element("div", { className: "bar" }),
        element("span"),
      );
    parts.scores.replaceChildren(...(bars = Array.from({ length: rows.length + 1 }, bar)));
    bars.at(-1).classList.add("none");
  }
  rows.forEach(([name, score], place) => showScore(bars[place], name, score));
  showScore(
    bars.at(-1),
    NONE,
    Math.max(
      0,
      Object.values(scores).reduce((rest, score) => rest - score, 1),
    ),
  );
}

function showScore(bar, name, score) {
  bar.style.setProperty("--class", classNumber(name));
  bar.style.setProperty("--score", score);
  bar.firstChild.textContent = name;
  bar.lastChild.textContent = percent(score);
}

function listEvent({ start, label, confidence }) {
  const dot = element("i", { className: "dot", "--class": classNumber(label) });
  const [time, sureness] = [clock(start), percent(confidence)].map((text) =>
    element("span", { className: "soft" }, text),
  );
  parts.events.prepend(element("li", { className: "event" }, time, dot, element("b", {}, label), sureness));
  parts.events.children[MOST_EVENTS]?.remove();
  parts.noEvents.hidden = true;
}

parts.listen.onclick = () => (session ? stopListening() : listen());
onFiles({ zone: section, button: parts.choose, input: parts.file }, tryFile);
// A stream keeps the classes that it began with.
onProject(() => (session ? session.socket && connect(session) : showIdle()));
