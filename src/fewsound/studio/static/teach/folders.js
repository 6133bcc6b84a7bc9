// Which class each file of a dropped folder belongs to.

import { counted } from "../dom.js";

const isSplit = (name) => /^(train(ing)?|test(ing)?|val(id|idation)?|dev)$/i.test(name);
const isBackground = (name) => /^(background$|_background_noise_$|-)/i.test(name);

/**
 * As with `fewsound fit`, a clip's class is the first folder under those that all the clips share. Background
 * has the class null. Gives the clips by class, and a line for whatever was left out.
 */
export function byClass(given) {
  const background = [];
  const notes = [];
  /** Splits off the clips that pass `test`. */
  const take = (test) => {
    const taken = given.filter(test);
    given = given.filter((clip) => !test(clip));
    return taken;
  };
  for (const { file } of take(({ folders }) => !folders.length)) {
    notes.push(`${file.name} needs a class: drop it on one. If it is a long recording, open it in Review.`);
  }
  let depth = 0;
  for (; ; depth += 1) {
    const quiet = take(({ folders }) => isBackground(folders[depth]));
    background.push(...quiet);
    const areSplits = given.every(({ folders }) => isSplit(folders[depth]));
    const isShared = given.every(({ folders }) => folders[depth] === given[0].folders[depth]);
    const isBeside = ({ folders }) => folders.length === depth + 1;
    // A folder is a class, whatever lies under it, if most of its clips lie right in it.
    const holdsFolders = given.length && 2 * given.filter(isBeside).length <= given.length;
    if (!holdsFolders || !(areSplits || (isShared && !quiet.length))) break;
    for (const { file } of take(isBeside))
      notes.push(`${file.name} lies beside the class folders, and was skipped.`);
  }
  const key = ({ folders }) => folders[depth].toLowerCase();
  const isIn = (split, { folders }) => [depth - 1, depth + 1].some((at) => split.test(folders[at]));
  const trained = new Set(given.filter((clip) => isIn(/^train(ing)?$/i, clip)).map(key));
  const tests = take((clip) => isIn(/^test(ing)?$/i, clip) && trained.has(key(clip)));
  if (tests.length) notes.push(`Left out ${counted(tests.length, "test clip")}, to test with.`);
  const spellings = [...Map.groupBy(given, key).values()];
  const classes = new Map(spellings.map((clips) => [clips[0].folders[depth], clips]));
  if (background.length) classes.set(null, background);
  return { classes, notes };
}
