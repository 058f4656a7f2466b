// A layered graph layout: each step is in a row below all its predecessors.

export interface Vertex {
  readonly id: string;
  readonly type: string;
  readonly children?: readonly string[] | undefined;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

export interface Layout {
  /** The top left corner of each step, in reading order. */
  readonly positions: ReadonlyMap<string, Point>;
  /** Around each fan-out that is packed as a grid. */
  readonly frames: readonly Box[];
  readonly lines: readonly (readonly [from: Point, to: Point])[];
  readonly width: number;
  readonly height: number;
}

export const stepSize = { width: 184, height: 60 };
const gap = { x: 16, y: 36, inGrid: 8 };
const margin = 24;
/** When more steps than this have the same parents and children, they become a grid with one line in and one out. */
const columns = 4;

/** A step, a grid of steps, or a junction where the lines of two parallel groups meet. */
interface Block {
  readonly ids: string[];
  readonly before: Set<Block>;
  readonly after: Set<Block>;
  box: Box;
}

/** Steps keep the order given where the graph leaves a choice. */
export function layOut(vertices: readonly Vertex[]): Layout {
  const rows = rowsOf(blocksOf(vertices));
  let y = margin;
  for (const row of rows) y += placeRow(row, y) + gap.y;
  const blocks = rows.flat();
  const left = blocks.reduce((least, { box }) => Math.min(least, box.x), Infinity);
  for (const block of blocks) block.box = { ...block.box, x: block.box.x - left + margin };

  const cells = ({ ids, box }: Block): [string, Point][] => {
    const inset = ids.length > 1 ? gap.inGrid : 0;
    return ids.map((id, index) => [
      id,
      {
        x: box.x + inset + (index % columns) * (stepSize.width + inset),
        y: box.y + inset + Math.floor(index / columns) * (stepSize.height + inset),
      },
    ]);
  };
  const line = ({ box: from }: Block, { box: to }: Block): [Point, Point] => [
    { x: middleOf(from), y: from.y + from.height },
    { x: middleOf(to), y: to.y },
  ];
  return {
    positions: new Map(blocks.flatMap(cells)),
    frames: blocks.filter(({ ids }) => ids.length > 1).map(({ box }) => box),
    lines: blocks.flatMap((block) => [...block.after].map((next) => line(block, next))),
    width: blocks.reduce((most, { box }) => Math.max(most, box.x + box.width), 0) + margin,
    height: y - gap.y + margin,
  };
}

function blocksOf(vertices: readonly Vertex[]): Block[] {
  const parents = new Map(vertices.map(({ id }): [string, string[]] => [id, []]));
  for (const { id, children = [] } of vertices) for (const child of children) parents.get(child)?.push(id);
  const isJunction = ({ type, children = [] }: Vertex): boolean =>
    type === 'StepGroup' && children.length > 0;
  const alike = new Map<string, Vertex[]>();
  for (const vertex of vertices) {
    const key = isJunction(vertex)
      ? vertex.id
      : JSON.stringify([parents.get(vertex.id), vertex.children ?? []]);
    const group = alike.get(key) ?? [];
    alike.set(key, group);
    group.push(vertex);
  }

  const blockOf = new Map<string, Block>();
  for (const group of alike.values()) {
    for (const members of group.length > columns ? [group] : group.map((vertex) => [vertex])) {
      const ids = members.filter((vertex) => !isJunction(vertex)).map(({ id }) => id);
      const block: Block = { ids, before: new Set(), after: new Set(), box: boxFor(ids.length) };
      for (const { id } of members) blockOf.set(id, block);
    }
  }
  for (const { id, children = [] } of vertices)
    for (const child of children) link(blockOf.get(id), blockOf.get(child));
  return [...new Set(blockOf.values())].filter((block) => !bypassed(block));
}

function link(from: Block | undefined, to: Block | undefined): void {
  if (from === undefined || to === undefined || from === to) return;
  from.after.add(to);
  to.before.add(from);
}

/** Takes a junction out of the graph, unless it has several lines both in and out. */
function bypassed(block: Block): boolean {
  const { ids, before, after } = block;
  if (ids.length > 0 || (before.size > 1 && after.size > 1)) return false;
  for (const from of before) from.after.delete(block);
  for (const to of after) to.before.delete(block);
  for (const from of before) for (const to of after) link(from, to);
  return true;
}

function boxFor(count: number): Box {
  if (count <= 1) return { x: 0, y: 0, width: count * stepSize.width, height: count * stepSize.height };
  const across = (cells: number, size: number): number => cells * (size + gap.inGrid) + gap.inGrid;
  return {
    x: 0,
    y: 0,
    width: across(columns, stepSize.width),
    height: across(Math.ceil(count / columns), stepSize.height),
  };
}

/** A block without predecessors, such as an exit handler, starts below all earlier rows. So does a cycle. */
function rowsOf(blocks: readonly Block[]): Block[][] {
  const rows: Block[][] = [];
  const unplacedParents = new Map(blocks.map((block) => [block, block.before.size]));
  const becomesReady = (block: Block): boolean => {
    const left = (unplacedParents.get(block) ?? 0) - 1;
    if (left > 0) unplacedParents.set(block, left);
    return left <= 0 && unplacedParents.delete(block);
  };
  for (const root of [...blocks.filter(({ before }) => before.size === 0), ...blocks]) {
    if (!unplacedParents.delete(root)) continue;
    for (let row = [root]; row.length > 0; row = row.flatMap(({ after }) => [...after].filter(becomesReady)))
      rows.push(row);
  }
  return rows;
}

/** Each block goes as near as it can to the middle of those that it follows. Returns the row's height. */
function placeRow(row: Block[], y: number): number {
  const mean = (values: number[]): number =>
    values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
  const preferredX = new Map(
    row.map((block) => [block, mean([...block.before].map(({ box }) => middleOf(box)))]),
  );
  const preferredXOf = (block: Block): number => preferredX.get(block) ?? 0;
  row.sort((a, b) => preferredXOf(a) - preferredXOf(b));
  let free = -Infinity;
  for (const block of row) {
    const x = Math.max(free, preferredXOf(block) - block.box.width / 2);
    block.box = { ...block.box, x, y };
    free = x + block.box.width + gap.x;
  }
  const drift = Math.round(mean(row.map((block) => middleOf(block.box) - preferredXOf(block))));
  for (const block of row) block.box = { ...block.box, x: block.box.x - drift };
  return row.reduce((most, { box }) => Math.max(most, box.height), 0);
}

function middleOf({ x, width }: Box): number {
  return x + width / 2;
}

/** The nearest step in a direction, for the arrow keys. */
export function neighbourOf({ positions }: Layout, id: string, direction: Point): string | undefined {
  const from = positions.get(id) ?? { x: 0, y: 0 };
  let nearest: { id?: string; distance: number } = { distance: Infinity };
  for (const [other, { x, y }] of positions) {
    const [across, down] = [x - from.x, y - from.y];
    const isThatWay = direction.y === 0 ? down === 0 && across * direction.x > 0 : down * direction.y > 0;
    const distance = Math.abs(down) * 1e6 + Math.abs(across);
    if (isThatWay && distance < nearest.distance) nearest = { id: other, distance };
  }
  return nearest.id;
}
