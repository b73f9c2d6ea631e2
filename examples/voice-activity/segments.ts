export interface Segment {
  start: number;
  end: number;
}

/** Speech starts at one score and ends at a lower one, so a wavering score does not split it. */
const START_SCORE = 0.5;
const END_SCORE = 0.35;
const SHORTEST_PAUSE_SECONDS = 0.3;
const SHORTEST_SPEECH_SECONDS = 0.1;

export function isSpeech(score: number, wasSpeech: boolean): boolean {
  return score >= (wasSpeech ? END_SCORE : START_SCORE);
}

/** Turns a score for each frame into the stretches of speech, in seconds. */
export function findSegments(scores: number[], frameSeconds: number, seconds: number): Segment[] {
  const segments: Segment[] = [];
  let speaking = false;
  for (const [frame, score] of scores.entries()) {
    speaking = isSpeech(score, speaking);
    if (!speaking) continue;
    const start = frame * frameSeconds;
    const end = Math.min(start + frameSeconds, seconds);
    const last = segments.at(-1);
    if (last && start - last.end < SHORTEST_PAUSE_SECONDS) last.end = end;
    else segments.push({ start, end });
  }
  return segments
    .filter(({ start, end }) => end - start >= SHORTEST_SPEECH_SECONDS)
    .map(({ start, end }) => ({ start: Number(start.toFixed(3)), end: Number(end.toFixed(3)) }));
}
