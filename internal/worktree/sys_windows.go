package worktree

import "os"

const readFlags = os.O_RDONLY
