/** 32-bit FNV-1a of a node's full name: the number in Argo's node ids and pod names. */
export function nodeHash(name: string): number {
  let hash = 0x811c9dc5;
  const bytes = Buffer.from(name);
  for (let index = 0; index < bytes.length; index++) hash = Math.imul(hash ^ (bytes[index] ?? 0), 0x01000193);
  return hash >>> 0;
}
