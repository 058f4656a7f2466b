/** One file, folder or link of an archive. */
export interface Entry {
  readonly path: string;
  readonly type: 'file' | 'folder' | 'symlink' | 'hardlink' | 'other';
  readonly mode: number;
  readonly size: number;
  readonly modified: Date | undefined;
  /** What a link points to. */
  readonly target: string;
  /** Can be read only until the next entry is asked for. */
  readonly content: AsyncIterable<Buffer>;
}
