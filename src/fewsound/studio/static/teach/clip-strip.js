// A class's clips as spectrograms: play, move and delete.

import { arrange, attempt, duration, element } from "../dom.js";
import { play } from "../player.js";
import { change, className, project } from "../store.js";

const SHOWN_AT_FIRST = 20;
const DRAGGED_CLIP = "application/x-fewsound-clip";

const urlOf = (clip, file) => `studio/clips/${encodeURIComponent(clip.id)}/${file}`;

export class ClipStrip {
  #tiles = new Map();
  #clips = [];
  #suspects = {};
  #chosenId = null;
  #showsAll = false;

  constructor(classId, card, parts) {
    Object.assign(this, { classId, parts });
    parts.more.onclick = () => {
      this.#showsAll = !this.#showsAll;
      this.#draw();
    };
    parts.delete.onclick = () => this.#delete(this.#chosenId);
    parts.dismiss.onclick = () =>
      attempt(parts.error, () => change("studio/clips/dismiss", { ids: [this.#chosenId] }));
    parts.move.onclick = () => this.#move(this.#chosenId, parts.target.value || null);
    card.addEventListener("drop", ({ dataTransfer }) => {
      const id = dataTransfer.getData(DRAGGED_CLIP);
      if (id && !this.#tiles.has(id)) this.#move(id, classId);
    });
    card.addEventListener("keydown", ({ key }) => key === "Escape" && this.#choose(null));
  }

  /** `suspects` gives a clip's id what seems wrong with it. */
  show(clips, suspects) {
    [this.#clips, this.#suspects] = [clips, suspects];
    this.#draw();
  }

  #draw() {
    const { clips: strip, more } = this.parts;
    const firstShown = this.#showsAll ? 0 : this.#clips.length - SHOWN_AT_FIRST;
    const shown = this.#clips.filter(({ id }, place) => place >= firstShown || id in this.#suspects);
    this.#tiles = new Map(shown.map((clip) => [clip.id, this.#tiles.get(clip.id) ?? this.#tile(clip)]));
    const chosen = shown.find(({ id }) => id === this.#chosenId);
    for (const [id, tile] of this.#tiles) {
      tile.ariaPressed = id === chosen?.id;
      tile.tabIndex = id === (chosen ?? shown[0]).id ? 0 : -1;
      tile.classList.toggle("suspect", id in this.#suspects);
    }
    arrange(strip, [...this.#tiles.values()]);
    more.hidden = this.#clips.length <= SHOWN_AT_FIRST;
    more.textContent = this.#showsAll ? "Show fewer" : `Show all ${this.#clips.length}`;
    this.#drawChosen(chosen);
  }

  #drawChosen(clip) {
    const { chosen, chosenName, dismiss, move, target } = this.parts;
    chosen.hidden = !clip;
    if (!clip) return;
    dismiss.hidden = !(clip.id in this.#suspects);
    chosenName.replaceChildren(element("b", {}, clip.name), ` ${this.#suspects[clip.id]?.detail ?? ""}`);
    const others = [...project.classes, { id: null, name: "Background" }].filter(
      ({ id }) => id !== this.classId,
    );
    const likely = others.find(({ name }) => name === this.#suspects[clip.id]?.likely_label);
    const picked = target.dataset.clip === clip.id ? target.value : likely?.id;
    target.dataset.clip = clip.id;
    const option = ({ id, name }) => new Option(name, id ?? "", false, (id ?? "") === picked);
    target.replaceChildren(...others.map(option));
    target.hidden = move.hidden = !others.length;
  }

  #tile(clip) {
    const picture = element("img", { loading: "lazy", alt: "", src: urlOf(clip, "spectrogram.png") });
    const length = element("span", {}, duration(clip.seconds));
    const properties = {
      className: "clip",
      title: clip.name + (clip.slowdown > 1 ? `, played ${clip.slowdown} times slower` : ""),
      "aria-label": `Play ${clip.name}`,
      draggable: true,
    };
    const tile = element("button", properties, picture, length);
    tile.onclick = () => {
      this.#choose(clip.id);
      attempt(this.parts.error, () => play(urlOf(clip, "audio.wav"), tile));
    };
    tile.ondragstart = ({ dataTransfer }) => dataTransfer.setData(DRAGGED_CLIP, clip.id);
    tile.onkeydown = ({ key, repeat }) => {
      if (key === "ArrowLeft") tile.previousElementSibling?.focus();
      else if (key === "ArrowRight") tile.nextElementSibling?.focus();
      else if ((key === "Delete" || key === "Backspace") && !repeat) this.#delete(clip.id);
    };
    return tile;
  }

  #choose(id) {
    this.#chosenId = id;
    this.#draw();
  }

  #delete(id) {
    const { name } = this.#clips.find((clip) => clip.id === id);
    return this.#takeOut(id, () => change("studio/clips/remove", { ids: [id] }, `Deleted ${name}.`));
  }

  #move(id, classId) {
    const description = `Moved the clip to ${className(classId) ?? "the background"}.`;
    return this.#takeOut(id, () =>
      change("studio/clips/move", { ids: [id], class_id: classId }, description),
    );
  }

  /** The focus goes to a neighbour, so that the keyboard keeps its place. */
  async #takeOut(id, work) {
    const tile = this.#tiles.get(id);
    const neighbour = tile?.nextElementSibling ?? tile?.previousElementSibling ?? this.parts.record;
    if ((await attempt(this.parts.error, work)) && tile) neighbour.focus();
  }
}
