import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { RequestError } from '../api/http.ts';
import { useLive } from '../api/live.ts';
import { Loaded, Notice } from '../components/notices.tsx';
import { asSentence } from '../components/partial.tsx';
import { download, fetchPreview, previewUrl, type ArtifactRef, type PreviewedFile } from './requests.ts';

// oxlint-disable-next-line no-control-regex
const colourCodes = /\u001b\[[\d;]*m/g;

interface ArtifactProps {
  readonly artifact: ArtifactRef;
  readonly note?: VNode | string | undefined;
  readonly isDeleted?: boolean | undefined;
}

/** One artifact, or one file of a folder, with its preview and its download. */
export function ArtifactItem({ artifact, note, isDeleted }: ArtifactProps): VNode {
  const name = artifact.file ?? artifact.name;
  const [isOpen, setOpen] = useState(false);
  const [isDownloading, setDownloading] = useState(false);
  const [failure, setFailure] = useState<string>();
  const running = useRef<AbortController>(null);
  const save = async (): Promise<void> => {
    const { signal } = (running.current = new AbortController());
    setDownloading(true);
    setFailure(undefined);
    try {
      if ((await download(artifact, signal)) === 'folder') setOpen(true);
    } catch (thrown) {
      if (!signal.aborted) setFailure(asSentence(RequestError.from(thrown).message));
    } finally {
      setDownloading(false);
    }
  };
  return (
    <li class="artifact" aria-label={name}>
      <div class="buttons">
        <span class="name">
          <strong>{name}</strong> {note && <small>{note}</small>}
        </span>
        {isDeleted ? (
          <span class="muted">Deleted by artifactGC</span>
        ) : isDownloading ? (
          <>
            <span class="muted" role="status">
              Downloading…
            </span>
            <button onClick={() => running.current?.abort()}>Cancel</button>
          </>
        ) : (
          <>
            <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              {isOpen ? 'Hide' : 'Preview'}
            </button>
            <button onClick={() => void save()}>Download</button>
          </>
        )}
      </div>
      {failure && <Notice tone="bad">{failure}</Notice>}
      {isOpen && !isDeleted && <Preview artifact={artifact} />}
    </li>
  );
}

export function Preview({ artifact }: { artifact: ArtifactRef }): VNode {
  const live = useLive(previewUrl(artifact), (signal) => fetchPreview(artifact, signal));
  return (
    <Loaded live={live}>
      {({ names, files, hasMore }) =>
        names ? (
          <>
            <p class="muted">This is a folder, whose files are downloaded one by one.</p>
            <ul class="artifacts">
              {names.map((name) => (
                <ArtifactItem
                  key={name}
                  artifact={{ ...artifact, file: [artifact.file, name].filter(Boolean).join('/') }}
                />
              ))}
            </ul>
            {hasMore && (
              <p class="muted">Only its first {names.length.toLocaleString('en')} files are listed.</p>
            )}
          </>
        ) : (
          <>
            {files.map((file, index) => (
              <FileText key={index} file={file} isOpen={index < 3} />
            ))}
            {hasMore && <p class="muted">The archive may hold more files. Download it to see them all.</p>}
            {files.length === 0 && !hasMore && <p class="muted">The archive holds no files.</p>}
          </>
        )
      }
    </Loaded>
  );
}

function FileText({
  file: { path, size, text, isCut },
  isOpen,
}: {
  file: PreviewedFile;
  isOpen: boolean;
}): VNode {
  const content = (
    <>
      {text === undefined && <p class="muted">This is not text. Download it to open it.</p>}
      {text === '' && !isCut && <p class="muted">This file is empty.</p>}
      {text && (
        <pre class="log" tabIndex={0}>
          {text.replace(colourCodes, '')}
        </pre>
      )}
      {text !== undefined && isCut && (
        <p class="muted">This is only its beginning. Download it to read the rest.</p>
      )}
    </>
  );
  if (path === undefined) return content;
  return (
    <details open={isOpen}>
      <summary>
        <code>{path}</code>{' '}
        <small>
          {size?.toLocaleString('en')} {size === 1 ? 'byte' : 'bytes'}
        </small>
      </summary>
      {content}
    </details>
  );
}
