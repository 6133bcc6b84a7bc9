// One class, or the background: its name, its clips, and the ways to add more.

import { ClipStrip } from "./clip-strip.js";
import { attempt, clock, counted, partsOf } from "./dom.js";
import { addClips, onFiles } from "./files.js";
import { change, classNumber } from "./store.js";
import { recordTake, stopTake } from "./take.js";

export class ClassCard {
  #isRecording = false;

  /** `label` is null for the background. */
  constructor(label) {
    this.label = label;
    this.node = document.querySelector("#class-card").content.firstElementChild.cloneNode(true);
    const parts = (this.parts = partsOf(this.node));
    this.strip = new ClipStrip(label, this.node, parts);
    const isRoom = label === null;
    this.node.classList.toggle("background", isRoom);
    this.node.ariaLabel = label ?? "Background";
    parts.fixedName.hidden = !isRoom;
    parts.name.hidden = parts.remove.hidden = isRoom;
    parts.name.value = label ?? "";
    parts.hint.textContent = isRoom
      ? "The room, and anything else that it should ignore. This cuts false alarms."
      : "Press Record and make the sound once, or drop audio files here.";
    parts.remove.title = parts.remove.ariaLabel = `Delete the class ${label}`;
    parts.remove.onclick = () => this.#remove();
    parts.name.onchange = () => this.#rename();
    parts.record.onclick = () => (this.#isRecording ? stopTake() : this.#record());
    const sources = { zone: this.node, button: parts.choose, input: parts.files };
    onFiles(sources, (given) => this.#add(given.map(({ file }) => file)));
    this.#showRecording(false);
  }

  show(clips, suspects) {
    const seconds = clips.reduce((sum, clip) => sum + clip.seconds, 0);
    const isRoom = this.label === null;
    this.node.style.setProperty("--class", classNumber(this.label));
    this.parts.count.textContent =
      counted(clips.length, "clip") + (isRoom && seconds ? ` · ${clock(seconds, 0)}` : "");
    this.parts.hint.hidden = !isRoom && clips.length > 0;
    this.strip.show(clips, suspects);
  }

  async #add(files) {
    const { error, status } = this.parts;
    await attempt(error, async () => {
      if (!files.length) throw new Error("There are no audio files in that folder.");
      error.textContent = (await addClips(this.label, files, (text) => (status.textContent = text))).join(
        "\n",
      );
    });
    if (!this.#isRecording) status.textContent = "";
  }

  async #record() {
    const { error, level, status } = this.parts;
    const isRoom = this.label === null;
    const onProgress = (seconds) => {
      const text = isRoom ? `Recording the room… ${Math.floor(seconds)} s of 30` : "Make the sound now";
      if (status.textContent !== text) status.textContent = text;
    };
    let take;
    this.#showRecording(true);
    await attempt(error, async () => (take = await recordTake({ isRoom, meter: level, onProgress })));
    this.#showRecording(false);
    if (take && this.node.isConnected) await this.#add([take]);
  }

  #showRecording(isRecording) {
    const { level, record, status } = this.parts;
    this.#isRecording = isRecording;
    record.textContent = isRecording ? "Stop" : this.label === null ? "Record the room" : "Record";
    record.classList.toggle("live", isRecording);
    level.hidden = !isRecording;
    status.textContent = isRecording ? "Opening the microphone…" : "";
  }

  async #rename() {
    const { error, name } = this.parts;
    const place = classNumber(this.label);
    const body = { name: this.label, new_name: name.value };
    await attempt(error, () =>
      change("studio/classes/rename", body, `Renamed ${this.label} to ${name.value}.`),
    );
    name.value = this.label; // a new name gets a new card
    if (document.activeElement === document.body) document.querySelectorAll(".class .name")[place]?.focus();
  }

  async #remove() {
    if (this.#isRecording) stopTake();
    const remove = () =>
      change("studio/classes/remove", { name: this.label }, `Deleted the class ${this.label}.`);
    if (await attempt(this.parts.error, remove)) document.querySelector("#toast button").focus();
  }
}
