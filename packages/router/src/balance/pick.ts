/** The less loaded of two at random: nearly as even as the least of all, at a fixed cost. */
export function pickOfTwo<Candidate extends { load: number }>(
  candidates: readonly Candidate[],
  random: () => number,
): Candidate | undefined {
  const count = candidates.length;
  if (count < 2) return candidates[0];
  const first = Math.floor(random() * count);
  const second = (first + 1 + Math.floor(random() * (count - 1))) % count;
  const [a, b] = [candidates[first] as Candidate, candidates[second] as Candidate];
  return b.load < a.load ? b : a;
}

/**
 * Rendezvous hashing: each key ranks the replicas in an order of its own, the same in every router.
 * When one of n replicas comes or goes, only the keys that rank it first move: 1 in n.
 */
export function pickForKey<Candidate extends { idHash: number }>(
  candidates: Iterable<Candidate>,
  key: string,
  eligible: (candidate: Candidate) => boolean,
): Candidate | undefined {
  const keyHash = hashText(key);
  let best: Candidate | undefined;
  let bestRank = -1;
  for (const candidate of candidates) {
    const rank = scramble(keyHash ^ candidate.idHash);
    if (rank > bestRank && eligible(candidate)) {
      best = candidate;
      bestRank = rank;
    }
  }
  return best;
}

/** 32-bit FNV-1a, scrambled. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return scramble(hash);
}

/** MurmurHash3's finalizer: each bit in flips about half of the bits out. */
function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
