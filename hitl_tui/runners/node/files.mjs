// Whether the project's code on disk is still the code that was loaded, or that failed to load.
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";

const OWN_FOLDER = fileURLToPath(new URL(".", import.meta.url));
const stamps = new Map();
// Node reads ES modules on a thread of its own, which has its own copy of this module.
export const { port1: fromLoader, port2: loaderPort } = new MessageChannel();
let keep = remember;
export const initialize = (port) => void (keep = (file) => port.postMessage(file));

function remember([path, stamp]) {
  if (!stamps.has(path)) stamps.set(path, stamp);
}

function stampOf(path) {
  const stat = statSync(path, { throwIfNoEntry: false });
  return `${stat?.ino} ${stat?.size} ${stat?.mtimeMs}`;
}

export function noteFile(file) {
  const path = file.startsWith("file:") ? fileURLToPath(file) : file;
  keep([path, stampOf(path)]);
}

function allStamps() {
  for (let sent; (sent = receiveMessageOnPort(fromLoader)); ) remember(sent.message);
  return [...stamps];
}

export function loadedFiles() {
  const paths = allStamps().map(([path]) => path);
  return paths.filter((path) => existsSync(path) && !path.startsWith(OWN_FOLDER));
}

export function hasCodeChanged() {
  return allStamps().some(([path, stamp]) => stampOf(path) !== stamp);
}
