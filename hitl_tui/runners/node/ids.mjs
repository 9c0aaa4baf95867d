// Checkpoint ids that sort correctly whatever the clocks say; ../python/checkpoint_ids.py has the reasons.
import { randomUUID } from "node:crypto";

const TICKS_BEFORE_1970 = 0x01b21dd213814000n;
const MOST_MS_BEHIND = 24 * 3600 * 1000;

export function idsAfter(latestId) {
  let last = latestId ? BigInt(`0x${latestId.slice(0, 8)}${latestId.slice(9, 13)}${latestId.slice(15, 18)}`) : 0n;
  return () => {
    const earliest = BigInt(Date.now() - MOST_MS_BEHIND) * 10_000n + TICKS_BEFORE_1970;
    last = last < earliest ? earliest : last + 1n;
    const time = last.toString(16).padStart(15, "0");
    return `${time.slice(0, 8)}-${time.slice(8, 12)}-6${time.slice(12)}${randomUUID().slice(18)}`;
  };
}
