const utf8 = new TextEncoder();

/** 32-bit FNV-1a of a node's full name: the number in Argo's node ids and pod names. */
export function nodeHash(name: string): number {
  let hash = 0x811c9dc5;
  for (const byte of utf8.encode(name)) hash = Math.imul(hash ^ byte, 0x01000193);
  return hash >>> 0;
}
