export { deleteArtifact } from './delete.ts';
export { folderStore } from './local/folder-store.ts';
export { serveFolder } from './local/serve-folder.ts';
export { tunnelStore } from './local/tunnel-store.ts';
export { loadArtifact } from './load.ts';
export { listArtifact, openArtifact, readArtifactText } from './read.ts';
export { PathMissing, saveArtifact, saveContent, type TarSource } from './save.ts';
export { addressOf } from './stores/address.ts';
export type { ObjectStore, StoreAccess } from './stores/store.ts';
