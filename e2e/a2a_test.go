//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// withSDK starts one of the scripts that use the official Python SDK.
func (l *lab) withSDK(t *testing.T, name string, args ...string) *process {
	if l.command("python3", "-c", "import a2a, uvicorn").Run() != nil {
		lacking(t, "a2a-sdk[http-server] and uvicorn")
	}
	path, err := filepath.Abs("testdata/a2a/" + name)
	must(t, err)
	return launch(l, l.command("python3", append([]string{path}, args...)...))
}

func (l *lab) remote(name, url string) {
	l.write("../.config/cadre/agents/"+name+".md", "---\nname: "+name+"\ndescription: For a test.\nremote: "+url+"\n---\n")
}

func TestThePythonA2ASDKServesARemoteAgent(t *testing.T) {
	for _, c := range [][]string{{"JSONRPC", "true"}, {"JSONRPC", "false"}, {"HTTP+JSON", "true"}} {
		t.Run(strings.Join(c, ","), func(t *testing.T) {
			l := newLab(t, script{"decorate": {
				call("task", args{"agent": "painter", "description": "paint", "prompt": "paint"}),
				call("agents", args{"action": "message", "agent": "painter-0", "text": "blue"}),
				echo,
			}})
			peer := l.withSDK(t, "server.py", c...)
			peer.stdout.await(" is ready")
			l.remote("painter", strings.Fields(peer.stdout.String())[0])

			l.cadre("-p", "decorate").exits(0).stdout.has("painted blue", "unverified", "cost unknown")
			peer.stdout.await("got paint anew", "got blue again")

			waiting := l.start("run", "painter", "wait")
			peer.stdout.await("got wait")
			waiting.interrupt().exits(130)
			peer.stdout.await("canceled")
		})
	}
}
