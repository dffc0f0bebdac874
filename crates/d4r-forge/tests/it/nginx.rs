//! A real nginx on loopback, as a team would set it up for a cache.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::fixture::Sandbox;

/// It serves the sandbox's folder `team` until this is dropped.
pub struct Nginx {
    pub url: String,
    child: Child,
}

/// The `location` block that the manual gives.
fn documented_location() -> String {
    let page = std::fs::read_to_string(d4r_harness::repository().join("docs/maintainers/team-cache.md")).unwrap();
    page.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

impl Nginx {
    /// `change` may alter the manual's settings.
    pub fn start(sandbox: &Sandbox, change: impl Fn(String) -> String) -> Self {
        let location = change(documented_location()).replace("/srv/forge/", "team/");
        let temporary = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"].map(|it| format!("{it}_temp_path tmp;"));
        std::fs::create_dir_all(sandbox.path("team")).unwrap();
        // Another test may take the port before nginx does.
        for _ in 0..10 {
            let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            let config = format!(
                "daemon off; master_process off; pid nginx.pid; error_log nginx.log; user {}; events {{}}
                 http {{ access_log requests.log; {} server {{ listen {address}; {location} }} }}",
                sandbox.sh(".", "echo $(id -un) $(id -gn)"),
                temporary.concat()
            );
            sandbox.write("nginx.conf", config);
            sandbox.remove("nginx.pid");
            let mut command = sandbox.command(d4r_harness::tool("nginx").join("usr/sbin/nginx"), ".");
            command.arg("-p").arg(sandbox.path("")).args(["-c", "nginx.conf", "-e", "nginx.log"]).stderr(Stdio::null());
            let mut server = Self { url: format!("http://{address}/forge"), child: command.spawn().unwrap() };
            while server.child.try_wait().unwrap().is_none() {
                // It writes that file once it listens.
                if sandbox.has("nginx.pid") && TcpStream::connect(address).is_ok() {
                    return server;
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        panic!("nginx does not start:\n{}", sandbox.read("nginx.log"));
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
