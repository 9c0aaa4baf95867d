// Whether the project's code on disk is still the code that was loaded.
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { hooks } from "./hook.mjs";

const stamps = new Map();

function stampOf(path) {
  const stat = statSync(path, { throwIfNoEntry: false });
  return `${stat?.ino} ${stat?.size} ${stat?.mtimeMs}`;
}

export function noteFile(file) {
  const path = file.startsWith("file:") ? fileURLToPath(file) : file;
  if (!stamps.has(path)) stamps.set(path, stampOf(path));
}

export const hasCodeChanged = () => [...stamps].some(([path, stamp]) => stampOf(path) !== stamp);
hooks.loaded = noteFile;
