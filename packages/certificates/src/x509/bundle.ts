import { edited, isEdited, isSame, type BundleEdit } from './certificate.ts';
import { certificatesIn, spell } from './pem.ts';

const certificateBlock =
  /^[ \t]*-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----[ \t]*(?:\r?\n)?|-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----(?:\r?\n)?/gm;

/** A bundle's text after an edit. Comments, other blocks and line endings stay. `object` is what an error calls it. */
export function editedBundle(text: string, edit: BundleEdit, object: string): string {
  const held = certificatesIn(text, object);
  if (isEdited(held, edit)) return text;
  const wanted = edited(held, edit);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const added = spell(wanted.filter((certificate) => !held.includes(certificate))).replaceAll('\n', newline);
  const ended = (part: string): string => (/[^\n]$/.test(part) ? part + newline : part);
  if (held.length === 0) return ended(text) + added;
  const stays = held.map((certificate) => wanted.includes(certificate));
  // Beside the authority that it follows, so that it ends up under that one's comment.
  const beside = held.findIndex((found, at) => !stays[at] || edit.add.some((one) => isSame(one, found)));
  const place = beside === -1 ? held.length - 1 : beside;
  let index = -1;
  return text.replace(certificateBlock, (block) => {
    const kept = stays[++index] ? block : '';
    return index === place ? ended(kept) + added : kept;
  });
}
