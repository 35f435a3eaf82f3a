//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/event"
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

const a2aToken = "dummy-token-for-a2a"

// publish starts a server, and returns it with its address.
func (l *lab) publish() (*process, string) {
	server := l.with("CADRE_TOKEN="+a2aToken).start("serve", "--listen", "127.0.0.1:0", "--mode", "auto")
	server.stdout.await("serving at ", "\n")
	return server, strings.Fields(server.stdout.String())[4]
}

func TestThePythonA2ASDKDrivesAPublishedAgent(t *testing.T) {
	l := newLab(t, script{
		"paint": {call("ask", args{"question": "Which colour?"}), echo, say("it dries")},
		"wait":  {shell("sleep 100")},
		"hello": {say("hello yourself")},
	})
	server, url := l.publish()
	l.with("CADRE_TOKEN="+a2aToken).withSDK(t, "client.py", url+"/a2a/general").exits(0).stdout.await(
		"Which colour?\nTASK_STATE_INPUT_REQUIRED", "blue\nTASK_STATE_COMPLETED\npriced True", "it dries\nTASK_STATE_COMPLETED",
		"general-0: shell sleep 100\nTASK_STATE_CANCELED", "listed 2", "hello yourself\nTASK_STATE_COMPLETED")
	server.interrupt().wait().stderr.is("")
}

func TestOneCadreIsAnothersRemoteAgent(t *testing.T) {
	l := newLab(t, script{"hello": {say("hello yourself")}})
	_, url := l.publish()
	l.remote("far", url+"/a2a/general")
	l.cadre("run", "far", "hello").exits(1).stderr.has("CADRE_A2A_TOKENS=" + url + "=TOKEN")
	r := l.with("CADRE_A2A_TOKENS="+url+"="+a2aToken).cadre("run", "far", "hello", "--output-format", "json").exits(0).result()
	if r.Response != "hello yourself" || r.Usage.Cost == nil || *r.Usage.Cost == 0 {
		t.Errorf("got %q at %s", r.Response, event.Dollars(r.Usage.Cost))
	}
	if paths := l.holding(a2aToken); paths != nil {
		t.Errorf("the token is in %s", paths)
	}
}
