// Whether a file that a rotation would write holds what the plan says it does. Pure.
import type { BelayError } from '@belay/core';
import { refusal } from '../errors.ts';
import { outsideBlocks, pemBlocks } from '../x509/pem.ts';

export type FileRole = 'bundle' | 'certificate' | 'key' | 'certificate and key';

const key = String.raw`(RSA |EC |ENCRYPTED )?PRIVATE KEY|EC PARAMETERS`;
const labels: Readonly<Record<FileRole, RegExp>> = {
  bundle: /^(CERTIFICATE|X509 CRL)$/,
  certificate: /^CERTIFICATE$/,
  key: new RegExp(`^(${key})$`),
  'certificate and key': new RegExp(`^(CERTIFICATE|${key})$`),
};

/** Comments, and what OpenSSL prints above a block to describe it. */
const description =
  /^[ \t]*#.*|^(?:Bag Attributes|Key Attributes|Certificate:|(?:RSA )?Private-Key:|(?:subject|issuer) ?=).*(?:\r?\n[ \t]+\S.*)*/gm;

/** Throws if writing PEM there would destroy something else, or leave a file that its reader cannot use. */
export function checkContents(text: string, role: FileRole, file: string): void {
  const remedy = 'Check its path in the plan, or move what else it holds to another file.';
  const refuse = (reason: string): BelayError =>
    refusal(file, `it should hold a ${role} in PEM, but ${reason}`, remedy);
  const blocks = pemBlocks(text);
  const other = blocks.find(({ label }) => !labels[role].test(label));
  if (other !== undefined) throw refuse(`has a block of the type '${other.label.toLowerCase()}'`);
  const rest = outsideBlocks(text).replace(description, (found) => found.replace(/[^\n]/g, ''));
  const line = rest.split('\n').findIndex((found) => found.trim() !== '');
  // A bundle is edited block by block, so any text on lines of its own survives.
  const isEditable =
    role === 'bundle' && blocks.length > 0 && !/.-----(BEGIN|END) |-----END [^-]+-----.*\S/.test(text);
  if (line !== -1 && !isEditable) throw refuse(`line ${line + 1} is something else`);
}
