//! One request and its answer.

use std::time::Duration;

use http::{Request, StatusCode, header};
use kube::client::Body;

/// Sends the request again for as long as the API server sheds load. Such a request has not been acted on.
pub(super) async fn exchange(
    client: &kube::Client,
    request: Request<Vec<u8>>,
) -> kube::Result<(StatusCode, Vec<u8>)> {
    loop {
        let (head, body) = client.send(request.clone().map(Body::from)).await?.into_parts();
        let pause = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        match pause.filter(|_| head.status == StatusCode::TOO_MANY_REQUESTS) {
            Some(seconds) => tokio::time::sleep(Duration::from_secs(seconds)).await,
            None => return Ok((head.status, body.collect_bytes().await?.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_request_that_was_shed_is_sent_again() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        tokio::spawn(async move {
            for head in ["429 Too Many Requests\r\nRetry-After: 0", "200 OK"] {
                let (mut stream, _) = listener.accept().await.unwrap();
                assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
                let reply = format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{{}}");
                stream.write_all(reply.as_bytes()).await.unwrap();
            }
        });
        let client = clusters::connect(config).unwrap();

        let answer = exchange(&client, Request::get("/version").body(Vec::new()).unwrap()).await;

        assert_eq!(answer.unwrap(), (StatusCode::OK, b"{}".to_vec()));
    }
}
