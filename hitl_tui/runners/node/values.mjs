// Live values, and the plain data that the desk reads from their rows.
export function plain(value) {
  const text = JSON.stringify(value, (_, item) => (item instanceof Set || item instanceof Map ? [...item] : (item ?? null)));
  return JSON.parse(text, (_, item) => (item?.lc === 1 && item.kwargs) || item);
}

const isBranch = (value) => value !== null && typeof value === "object";

export function differs(shown, asked, ignore = [], path = []) {
  const covers = (field) => field.split(".").every((part, i) => part === "*" || part === path[i]);
  if (ignore.some((field) => field.split(".").length <= Math.max(path.length, 1) && covers(field))) return false;
  if (!isBranch(shown) || !isBranch(asked)) return shown !== asked;
  const keys = [...new Set([...Object.keys(shown), ...Object.keys(asked)])];
  const isOtherKind = Array.isArray(shown) !== Array.isArray(asked);
  return isOtherKind || keys.some((key) => differs(shown[key], asked[key], ignore, [...path, key]));
}

// The stored value with the operator's changes, so that a Set beside an edited field stays a Set.
export function withTypes(edited, stored) {
  if (!isBranch(stored) || !isBranch(edited)) return edited;
  if (!differs(plain(stored instanceof Uint8Array ? [...stored] : stored), edited)) return stored;
  if (Array.isArray(edited)) {
    const items = stored[Symbol.iterator] ? [...stored] : [];
    const same = (item) => items.find((each) => !differs(plain(each), item));
    const merged = edited.map((item, i) => same(item) ?? withTypes(item, items[i]));
    return stored instanceof Set || stored instanceof Map ? new stored.constructor(merged) : merged;
  }
  const members = Object.fromEntries(Object.entries(edited).map(([key, item]) => [key, withTypes(item, stored[key])]));
  return stored.lc_serializable ? new stored.constructor(members) : members;
}
