// A layered drawing: callers stand left of what they call, and no edge passes behind a box.

export const BOX = { width: 184, height: 66 };
const COLUMN_GAP = 48;
const ROW_GAP = 14;
/** The height that an edge keeps for itself in each column that it only passes through. */
const LANE_HEIGHT = 8;

export interface GraphNode {
  name: string;
  dependencies: readonly string[];
}

export interface Layout {
  width: number;
  height: number;
  boxes: { name: string; x: number; y: number }[];
  edges: { from: string; to: string; path: string }[];
}

/** A box or, without a name, an edge's lane. */
interface Slot {
  name?: string;
  column: number;
  /** Its centre. */
  y: number;
  before: Slot[];
}

export function layOut(nodes: readonly GraphNode[]): Layout {
  const boxes = new Map<string, Slot>();
  for (const [name, column] of assignColumns(nodes)) {
    boxes.set(name, { name, column, y: 0, before: [] });
  }
  const routes = nodes.flatMap(({ name, dependencies }) =>
    [...new Set(dependencies)].flatMap((to) => {
      const [start, end] = [boxes.get(name), boxes.get(to)];
      if (!start || !end || end.column <= start.column) return [];
      return [{ from: name, to, slots: route(start, end) }];
    }),
  );
  const slots = [...new Set([...boxes.values(), ...routes.flatMap((each) => each.slots)])];
  const columns = Array.from(
    { length: Math.max(0, ...slots.map(({ column }) => column + 1)) },
    (_, at) => slots.filter(({ column }) => column === at),
  );
  const height = Math.max(0, ...columns.map(heightOfColumn));
  for (const column of columns) stack(column, height);
  return {
    width: Math.max(0, leftOf(columns.length) - COLUMN_GAP),
    height,
    boxes: columns
      .flat()
      .flatMap(({ name, column, y }) =>
        name === undefined ? [] : [{ name, x: leftOf(column), y: y - BOX.height / 2 }],
      ),
    edges: routes.map(({ from, to, slots: passed }) => ({ from, to, path: pathThrough(passed) })),
  };
}

/** Each stands one past its furthest caller. Two releases in a rollout may add up to a cycle. */
function assignColumns(nodes: readonly GraphNode[]): Map<string, number> {
  const columns = new Map<string, number>();
  const visiting = new Set<string>();
  function columnOf(name: string): number {
    const known = columns.get(name);
    if (known !== undefined) return known;
    if (visiting.has(name)) return -1;
    visiting.add(name);
    const callers = nodes.filter(({ dependencies }) => dependencies.includes(name));
    const column = Math.max(0, ...callers.map((caller) => columnOf(caller.name) + 1));
    columns.set(name, column);
    return column;
  }
  return new Map(nodes.map(({ name }) => [name, columnOf(name)]));
}

function route(start: Slot, end: Slot): Slot[] {
  const slots = [start];
  for (let column = start.column + 1; column < end.column; column++) {
    slots.push({ column, y: 0, before: slots.slice(-1) });
  }
  end.before.push(...slots.slice(-1));
  return [...slots, end];
}

/** Orders a column by where its edges come from, which avoids most crossings, and centres it. */
function stack(column: Slot[], height: number): void {
  const pull = ({ before }: Slot): number =>
    before.reduce((sum, { y }) => sum + y / before.length, 0);
  column.sort((a, b) => pull(a) - pull(b));
  let top = (height - heightOfColumn(column)) / 2;
  for (const slot of column) {
    slot.y = top + heightOf(slot) / 2;
    top += heightOf(slot) + ROW_GAP;
  }
}

function pathThrough(slots: readonly Slot[]): string {
  const steps = slots.map(({ column, y, name }, at) => {
    const left = leftOf(column);
    const previous = slots[at - 1];
    if (!previous) return `M${left + BOX.width} ${y}`;
    const bend = left - COLUMN_GAP / 2;
    const curve = `C${bend} ${previous.y} ${bend - 6} ${y} ${left - 8} ${y}`;
    return `${curve}H${name === undefined ? left + BOX.width : left - 2}`;
  });
  return steps.join('');
}

function leftOf(column: number): number {
  return column * (BOX.width + COLUMN_GAP);
}

function heightOf({ name }: Slot): number {
  return name === undefined ? LANE_HEIGHT : BOX.height;
}

function heightOfColumn(column: readonly Slot[]): number {
  return column.reduce((sum, slot) => sum + heightOf(slot) + ROW_GAP, -ROW_GAP);
}
